from collections.abc import Callable
from urllib.parse import unquote

from django.http import HttpRequest, HttpResponse

from assistant.web import browser
from scheduler import travel
from scheduler.models import SeenZone
from scheduler.rules import aliases
from scheduler.rules.zones import zones_called


class NoticeTravel:
    """Reports a change of the browser's zone. It remembers the last, so most requests cost no query."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.seen = ""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        said = unquote(request.COOKIES.get(browser.ZONE_COOKIE, ""))
        if said and said != self.seen and request.user.is_authenticated:
            zone = aliases.usual_key(said)
            if zones_called(zone) == (zone,):
                travel.observe(SeenZone.Source.BROWSER, zone)
            self.seen = said
        return self.get_response(request)

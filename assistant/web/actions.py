"""Views that do one thing and say how it went."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import Truncator
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, reswap, trigger_client_event

from assistant.errors import Failed
from assistant.runtime import wakeups

REFUSED = 422  # The one error status whose body htmx is set up to show.


def explain(error: Exception) -> str:
    return " ".join(error.messages) if isinstance(error, ValidationError) else str(error)


def action(view: Callable[..., str | HttpResponse | None]) -> Callable[..., HttpResponse]:
    """For a POST by htmx or a plain form. The view returns a redirect, a sentence to show, or nothing."""

    @require_POST
    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            # PostgreSQL cannot store it, and from SQLite it would come back as a blank name.
            if any("\0" in value for value in request.POST.dict().values()):
                raise ValidationError("The text holds a null character. Type it again.")
            outcome = view(request, **kwargs)
        except (ValidationError, Failed) as error:
            return _say(request, explain(error), messages.ERROR)
        wakeups.after_commit(wakeups.PAGES)
        if not isinstance(outcome, HttpResponse):
            return _say(request, outcome or "", messages.SUCCESS)
        if _by_htmx(request) and "Location" in outcome:
            return HttpResponseClientRedirect(outcome["Location"])
        return outcome

    return wrapper


def _by_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def toast(text: str, level: int) -> HttpResponse:
    response = HttpResponse(status=REFUSED if level == messages.ERROR else 200)
    # An event with a target of its own, since a live update may have replaced the sender by now.
    event = {"target": "#toasts", "text": Truncator(text).chars(400), "level": messages.DEFAULT_TAGS[level]}
    return trigger_client_event(reswap(response, "none"), "toast", event)


def _say(request: HttpRequest, text: str, level: int) -> HttpResponse:
    if _by_htmx(request):
        return toast(text, level)
    messages.add_message(request, level, text)
    back = request.headers.get("Referer", "")
    return redirect(back if url_has_allowed_host_and_scheme(back, request.get_host()) else "overview")

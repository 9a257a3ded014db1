"""The notification settings, and the panels that show how deliveries went."""

from collections.abc import Iterator

from django.contrib import messages
from django.db.models import Count, OuterRef, Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.debug import sensitive_post_parameters

from assistant import wording
from assistant.chat.delivery import destinations, monitor, outbox, quiet
from assistant.chat.telegram import bots
from assistant.models import Bot, Delivery, Destination, Monitor, QuietHours, Run
from assistant.web import browser, live
from assistant.web.actions import action
from assistant.web.live import Piece

MOST_DELIVERIES = 10
# In the session, so that a reload still shows it. The bot's row has only its digest.
PAIRING_CODE = "pairing_code"


@live.page
def pieces(code: str) -> Iterator[Piece]:
    listed = Destination.objects.filter(bot=None)
    yield Piece("destinations", "assistant/delivery_destinations.html", {"destinations": listed})
    bot = Bot.objects.first()
    pairing = {"code": code, "link": bots.pairing_link(bot, code)} if bot and bots.is_code(bot, code) else {}
    yield Piece("telegram", "assistant/delivery_telegram.html", {"bot": bot, **pairing})
    yield Piece("monitor", "assistant/delivery_monitor.html", {"monitor": Monitor.objects.first()})
    yield from trouble()
    recent = Delivery.objects.filter(closes=None).select_related("destination").order_by("-pk")
    if rows := list(recent[:MOST_DELIVERIES]):
        yield Piece("deliveries", "assistant/deliveries.html", {"title": "Recent deliveries", "rows": rows})


def trouble() -> Iterator[Piece]:
    """For the overview: whatever has lastingly failed to reach the outside."""
    failing = _failing() if Destination.objects.exists() else []
    context = {"failing": failing, "monitor": Monitor.objects.exclude(error="").first()}
    if any(context.values()):
        yield Piece("delivery-trouble", "assistant/delivery_trouble.html", context, "wrong")


def _failing() -> list[Destination]:
    troubled = Delivery.objects.troubled()
    return list(
        Destination.objects.annotate(
            count=Count("deliveries", filter=Q(deliveries__in=troubled)),
            error=Subquery(troubled.filter(destination=OuterRef("pk")).order_by("-pk").values("error")[:1]),
        )
        .filter(Q(count__gt=0) | Q(bot__problem__gt=""))
        .select_related("bot")
        .order_by("pk")
    )


def of_run(run: Run) -> Iterator[Piece]:
    if rows := list(run.deliveries.select_related("destination")):
        yield Piece(
            "deliveries", "assistant/deliveries.html", {"title": "Deliveries", "rows": rows}, "panels"
        )


def page(request: HttpRequest) -> HttpResponse:
    hours = QuietHours.objects.first()
    context = {"hours": hours, "zone": hours.zone if hours else browser.zone(request.COOKIES)}
    code = request.session.get(PAIRING_CODE, "")
    return live.render(request, "assistant/delivery.html", pieces, context, code=code)


def _done(request: HttpRequest, text: str) -> HttpResponse:
    """By a fresh page, which empties the form that held a secret."""
    messages.success(request, text)
    return redirect("delivery")


@sensitive_post_parameters()
@action
def add(request: HttpRequest) -> HttpResponse:
    given = request.POST
    added = destinations.add(given.get("name", ""), given.get("url", ""), follows_main="default" in given)
    return _done(request, f"“{added}” is added. Send it a test.")


@action
def test(request: HttpRequest, pk: int) -> str:
    destinations.test(destination := get_object_or_404(Destination, pk=pk))
    return f"“{destination}” accepted the test message."


@action
def retry(request: HttpRequest, pk: int) -> str:
    count = outbox.retry(get_object_or_404(Destination, pk=pk))
    return f"Trying {wording.counted(count, 'message')} again."


@action
def dismiss(request: HttpRequest, pk: int) -> str:
    count = outbox.dismiss(get_object_or_404(Destination, pk=pk))
    return f"Gave up {wording.counted(count, 'message')}."


@action
def remove(request: HttpRequest, pk: int) -> str:
    return destinations.remove(get_object_or_404(Destination, pk=pk))


@action
def save_quiet(request: HttpRequest) -> str:
    hours = quiet.save(request.POST.get("hours", ""), request.POST.get("zone", ""))
    return quiet.describe(hours)


@sensitive_post_parameters()
@action
def save_monitor(request: HttpRequest) -> HttpResponse:
    monitor.save(request.POST.get("url", ""))
    return _done(request, "The heartbeat URL is stored.")


@action
def remove_monitor(request: HttpRequest) -> str:
    monitor.remove()
    return "The heartbeat URL is removed."


@sensitive_post_parameters()
@action
def connect(request: HttpRequest) -> HttpResponse:
    given, zone = request.POST, browser.zone(request.COOKIES)
    request.session[PAIRING_CODE] = bots.connect(given.get("token", ""), zone, given.get("api_url", ""))
    return _done(request, "The bot is connected. Now pair your chat.")


@action
def pair(request: HttpRequest) -> HttpResponse:
    request.session[PAIRING_CODE] = bots.new_code(bots.current(), browser.zone(request.COOKIES))
    return redirect("delivery")

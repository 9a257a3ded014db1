from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.models import Pause, Profile, Run
from assistant.runtime import queue
from assistant.web import live
from assistant.web.cards import card
from assistant.web.live import Piece

MOST_CARDS = 50
MOST_RUNS = 8
FAILURES_SHOWN_FOR = timedelta(days=7)


@live.page
def pieces() -> Iterator[Piece]:
    profiles = list(Profile.objects.all())
    if not profiles or any(profile.problem for profile in profiles):
        yield Piece("setup", "assistant/overview_setup.html", {"profiles": profiles})
    for pause in Pause.objects.open().select_related("run")[:MOST_CARDS]:
        yield card(pause, "waiting")
    active = Run.objects.filter(status__in=[Run.Status.RUNNING, Run.Status.QUEUED]).order_by("pk")
    if running := list(active[:MOST_RUNS]):
        context = {"title": "Running", "runs": running, "more": active.count() - len(running)}
        yield Piece("running", "assistant/overview_runs.html", context)
    for panel in plugins.overview_panels:
        for piece in import_string(panel)():
            yield replace(piece, parent="panels")
    ended = Run.objects.unattended().order_by("-pk")
    # Apart, so that a chatty task cannot push a failure off the page.
    sections = {
        "failures": ended.filter(
            status__in=Run.FAILURES, finished_at__gt=timezone.now() - FAILURES_SHOWN_FOR
        ),
        "results": ended.filter(status=Run.Status.SUCCEEDED),
    }
    for name, rows in sections.items():
        if runs := list(rows[:MOST_RUNS]):
            yield Piece(name, "assistant/overview_runs.html", {"title": f"Recent {name}", "runs": runs})


def overview(request: HttpRequest) -> HttpResponse:
    if Pause.objects.open().exists():
        queue.warm_runner()
    return live.render(request, "assistant/overview.html", pieces)

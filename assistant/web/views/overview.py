"""The overview. A panel's piece names its place (waiting, wrong, running or next), or stands above them."""

from collections.abc import Iterator
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.models import Pause, Profile, Run
from assistant.runtime import queue
from assistant.web import live
from assistant.web.live import Piece
from assistant.web.views.pauses import card
from assistant.web.views.run_list import UNATTENDED

MOST_CARDS = 50
MOST_RUNS = 6


@live.page
def pieces() -> Iterator[Piece]:
    profiles = list(Profile.objects.all())
    if not profiles or any(profile.problem for profile in profiles):
        yield Piece("setup", "assistant/overview_setup.html", {"profiles": profiles})
    for pause in Pause.objects.open().select_related("run")[:MOST_CARDS]:
        yield card(pause, "waiting")
    active = Run.objects.filter(status__in=[Run.Status.RUNNING, Run.Status.QUEUED]).order_by("pk")
    if running := list(active[: MOST_RUNS + 1]):
        context = {"runs": running[:MOST_RUNS], "more": len(running) > MOST_RUNS}
        yield Piece("active-runs", "assistant/overview_running.html", context, "running")
    for panel in plugins.overview_panels:
        for piece in import_string(panel)():
            yield replace(piece, parent=piece.parent or "panels")
    succeeded = Run.objects.filter(status=Run.Status.SUCCEEDED, kind__in=UNATTENDED).order_by("-pk")
    if results := list(succeeded[:MOST_RUNS]):
        yield Piece("results", "assistant/overview_results.html", {"runs": results})


def overview(request: HttpRequest) -> HttpResponse:
    if Pause.objects.open().exists():
        queue.warm_runner()
    return live.render(request, "assistant/overview.html", pieces)

"""The scheduler's panels on the overview, and their buttons."""

from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from assistant import profiles
from assistant.errors import Failed
from assistant.models import Profile, Run
from assistant.runtime import queue
from assistant.web.actions import action
from assistant.web.live import Piece
from assistant.web.views.run_list import UNATTENDED
from scheduler import tasks, travel
from scheduler.models import Task
from scheduler.readiness import MOST_NAMED
from scheduler.rules import Kind, Rule
from scheduler.web import outcomes
from scheduler.web.timeline import Timeline
from scheduler.web.views.editing import browser_zone

FIRST_TASK = "Report the current device time and time zone; do not change files or contact external services."
FIRST_ORIGIN = "Offered as the first task"
FIRST_DELAY = timedelta(seconds=3)  # Long enough to arrive on its page and see it fire.
MOST_ROWS = 5
MOST_LANES = 8
RUNS_READ = 20_000  # A week's runs, even with a task that is due every minute.
FAILURES_SHOWN_FOR = timedelta(days=7)


def panels() -> Iterator[Piece]:
    yield from zone_changes()
    if not Task.objects.filter(action=Task.Action.ASSISTANT).exists():
        offer = {"text": FIRST_TASK, "ready": Profile.objects.exists()}
        yield Piece("first-task", "scheduler/overview_first.html", offer)
    yield from _wrong()
    yield _next()


def _wrong() -> Iterator[Piece]:
    """Tasks that are failing or may fail, and then the failures of any other."""
    flagged = Task.objects.filter(outcomes.FLAGGED)
    soonest = list(flagged.order_by("next_run_at", "pk").values_list("pk", flat=True)[: MOST_ROWS + 1])
    shown = Task.objects.filter(pk__in=soonest[:MOST_ROWS]).order_by("-streak", "pk")
    named = list(outcomes.with_last_error(shown)) if soonest else []
    told = [task.scope_id for task in named if task.streak]
    runs = _latest_failures(told, max(MOST_ROWS - len(named), 2))
    if named or runs:
        context = {"tasks": named, "runs": runs, "more_tasks": len(soonest) > MOST_ROWS}
        yield Piece("failures", "scheduler/overview_wrong.html", context, "wrong")


def _latest_failures(told: list[int], most: int) -> list[Run]:
    """One for each task, so that a noisy one cannot push another off the page."""
    newest = Run.objects.aggregate(pk=Max("pk", default=0))["pk"]
    failures = (
        Run.objects.filter(status__in=Run.FAILURES, kind__in=UNATTENDED, pk__gt=newest - RUNS_READ)
        .alias(at=Coalesce("finished_at", "due_at"))
        .filter(at__gt=timezone.now() - FAILURES_SHOWN_FOR)
        .exclude(conversation__in=told)
    )
    latest = failures.values("conversation").annotate(last=Max("pk")).order_by("-last")
    return list(Run.objects.filter(pk__in=latest.values("last")[:most]).order_by("-pk"))


def _next() -> Piece:
    timeline = Timeline(timezone.now())
    soonest = list(Task.objects.enabled().order_by("next_run_at", "pk")[: MOST_LANES + 1])
    due = [task for task in soonest if task.next_run_at and task.next_run_at <= timeline.end]
    context = {
        "hours": timeline.hours(),
        "lanes": [timeline.lane(task) for task in due[:MOST_LANES]],
        "more": len(due) > MOST_LANES,
        "later": soonest[0] if soonest else None,
    }
    return Piece("timeline", "scheduler/overview_next.html", context, "next")


def zone_changes() -> Iterator[Piece]:
    for seen in travel.undecided():
        concerned = travel.concerned(seen)
        named = list(concerned[:MOST_NAMED])
        context = {"seen": seen, "tasks": named, "more": concerned.count() - len(named)}
        yield Piece(f"zone-{seen.source}", "scheduler/zone_change.html", context, "zones")


@action
def decide_zone(request: HttpRequest) -> str:
    # By its zones, so that a stale card cannot move tasks somewhere that it never named.
    asked, move = (request.POST.get("previous"), request.POST.get("zone")), "move" in request.POST
    for seen in travel.undecided():
        if (seen.previous, seen.zone) == asked:
            travel.decide(seen, move=move)
            return f"Moved to {seen.zone}." if move else f"Kept in {seen.previous}."
    raise Failed("That change of time zone has been settled already.")


@action
def first_task(request: HttpRequest) -> HttpResponse:
    profiles.named("")  # Refuses while there is none.
    with transaction.atomic():
        # A second click finds the task that the first one made.
        task = Task.objects.filter(origin=FIRST_ORIGIN, action=Task.Action.ASSISTANT).first()
        if not task:
            now = timezone.now()
            task = Task(title="Report the time", text=FIRST_TASK, origin=FIRST_ORIGIN)
            task.action, task.notify = Task.Action.ASSISTANT, Task.Notify.ALWAYS
            rule = Rule(kind=Kind.ONCE, zone=browser_zone(request), start=now + FIRST_DELAY)
            tasks.save(task, rule, read_at=now)
    queue.warm_runner()
    return redirect(task)

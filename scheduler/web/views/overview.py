"""The scheduler's panels on the overview, and their buttons."""

from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from assistant import profiles
from assistant.errors import Failed
from assistant.models import Profile
from assistant.runtime import queue
from assistant.web.actions import action
from assistant.web.live import Piece
from scheduler import tasks, travel
from scheduler.models import Task
from scheduler.readiness import MOST_NAMED
from scheduler.rules import Kind, Rule
from scheduler.web import outcomes
from scheduler.web.views.editing import browser_zone

FIRST_TASK = "Report the current device time and time zone; do not change files or contact external services."
FIRST_ORIGIN = "Offered as the first task"
FIRST_DELAY = timedelta(seconds=3)  # Long enough to arrive on its page and see it fire.
MOST_ROWS = 5


def panels() -> Iterator[Piece]:
    yield from zone_changes()
    if not Task.objects.filter(action=Task.Action.ASSISTANT).exists():
        offer = {"text": FIRST_TASK, "ready": Profile.objects.exists()}
        yield Piece("first-task", "scheduler/overview_first.html", offer)
    enabled = Task.objects.enabled().order_by("next_run_at", "pk")
    sections = {
        "flagged": ("Tasks that need a look", enabled.filter(~Q(problem="") | Q(streak__gt=0))),
        "next": ("Coming next", enabled),
    }
    for name, (title, rows) in sections.items():
        if shown := list(outcomes.with_last(rows)[:MOST_ROWS]):
            context = {"title": title, "tasks": shown, "more": rows.count() - len(shown), "name": name}
            yield Piece(f"tasks-{name}", "scheduler/overview_tasks.html", context)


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

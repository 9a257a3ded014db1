"""This app's part in `prune` and `doctor`."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from assistant import wording
from assistant.models import Conversation, Run, Spend
from assistant.models.runs import LATE
from assistant.runtime import heartbeats
from assistant.upkeep import batches
from assistant.upkeep.findings import FAILED, OK, RESTART, START, WARNING, Finding
from scheduler import travel
from scheduler.models import Snooze, Task
from scheduler.readiness import MOST_NAMED


def needed_runs() -> Q:
    """Each task's last run to have ended, the run that made a task, and a reminder that is to come back."""
    later = Run.objects.filter(conversation=OuterRef("conversation"), due_at__gt=OuterRef("due_at"))
    later = later.exclude(status__in=Run.OPEN)
    return (
        Q(~Exists(later), Exists(Task.objects.filter(scope=OuterRef("conversation"))))
        | Q(Exists(Task.objects.filter(origin_run=OuterRef("pk"))))
        | Q(Exists(Snooze.objects.filter(run=OuterRef("pk"), pending=True)))
    )


def prune(cutoff: datetime) -> Iterator[tuple[str, int]]:
    """A deleted task leaves its scope behind, for its runs and as the name of what it cost."""
    left = Conversation.objects.filter(kind=Conversation.Kind.SCOPE, task=None, created_at__lt=cutoff)
    for model in (Run, Spend):
        left = left.exclude(Exists(model._default_manager.filter(conversation=OuterRef("pk"))))
    yield "deleted_tasks", batches.delete(left)


def examine() -> Iterator[Finding]:
    enabled = Task.objects.enabled()
    count = wording.counted(enabled.count(), "enabled task")
    if enabled.exists() and heartbeats.ESSENTIAL[heartbeats.CLOCK] in heartbeats.missing():
        yield Finding("tasks", FAILED, f"{count}, and no clock to start any.", START)
    elif overdue := enabled.filter(next_run_at__lt=timezone.now() - LATE).count():
        yield Finding("tasks", FAILED, f"{count}, with {overdue:,} overdue.", RESTART)
    else:
        yield Finding("tasks", OK, f"{count}.")
    for task in enabled.exclude(problem="")[:MOST_NAMED]:
        mend = f"Put that right, or use `nightdesk task edit {task.pk}`."
        yield Finding("tasks", FAILED, f"{task}: {task.problem}", mend)
    for task in enabled.filter(problem="", streak__gt=0)[:MOST_NAMED]:
        detail = f"{task}: {wording.counted(task.streak, 'failure')} in a row."
        yield Finding("tasks", WARNING, detail, f"Read why with `nightdesk run list --task {task.pk}`.")
    for seen in travel.undecided():
        detail = f"The {seen.source} is now in {seen.zone}, and some tasks still run by {seen.previous}."
        yield Finding(
            "zone", WARNING, detail, "Use `nightdesk task zone move` or `nightdesk task zone keep`."
        )

"""Turns a task and a due time into a run record."""

from datetime import datetime

from django.utils import timezone

from assistant import runs, wording
from assistant.models import Run
from scheduler.models import Task

VERDICTS: dict[str, str] = {
    Task.Notify.REPORT: (
        "If you were asked to check something, give your verdict with report_outcome: "
        "nothing_to_report if the user need not be told, done if they should be."
    ),
    Task.Notify.FAILURE: (
        "The user is told only of failure. End with report_outcome: failed if the work, "
        "or the thing you checked, failed; otherwise done."
    ),
}


def _run_of(task: Task, due_at: datetime, trigger: Run.Trigger) -> Run:
    return Run(
        conversation=task.scope,
        kind=Run.Kind.REMINDER if task.is_reminder else Run.Kind.ASSISTANT,
        trigger=trigger,
        title=task.title,
        instruction=task.text,
        guidance=VERDICTS.get(task.notify, ""),
        zone=task.zone,
        profile=task.profile,
        model=task.model,
        workdir=task.workdir,
        shared_context=task.shared_context,
        max_steps=task.max_steps,
        max_seconds=int(task.max_time.total_seconds()),
        due_at=due_at,
    )


def start(task: Task, due_at: datetime, trigger: Run.Trigger, held_for: str = "") -> Run:
    run = _run_of(task, due_at, trigger)
    if task.is_reminder:
        return deliver(run)
    run.held_for = held_for
    return runs.create(run)


def deliver(reminder: Run) -> Run:
    """A reminder needs no worker: its notice is written in this same transaction."""
    reminder.status, reminder.result = Run.Status.SUCCEEDED, reminder.instruction
    reminder.started_at = timezone.now()
    return runs.create(reminder)


def not_run(task: Task, due_at: datetime, status: Run.Status, why: str, slots: int = 1) -> Run:
    run = _run_of(task, due_at, Run.Trigger.SCHEDULE)
    run.status, run.error, run.slots = status, why, slots
    if slots > 1:
        run.error = f"{slots:,} due times from {wording.moment(due_at, task.zone)} did not run. {why}"
    return runs.create(run)


def next_free_time(task: Task, after: datetime) -> datetime | None:
    """The next due time that has no record. One may have, if the clock has been set back."""
    rule = task.rule
    recorded = Run.objects.filter(conversation=task.scope_id, trigger=Run.Trigger.SCHEDULE, due_at__gt=after)
    taken = set(recorded.exclude(status=Run.Status.MISSED).values_list("due_at", flat=True))
    due = rule.next_after(after)
    while due and due in taken:
        due = rule.next_after(due)
    return due

"""Turns a task and a due time into a run record."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from assistant import runs, wording
from assistant.models import Run
from assistant.runtime import machines, wakeups
from scheduler import checks, progress, reports
from scheduler.models import Plan, Recipe, Task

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
KINDS: dict[str, Run.Kind] = {
    Task.Action.REMIND: Run.Kind.REMINDER,
    Task.Action.ASSISTANT: Run.Kind.ASSISTANT,
    Task.Action.COMMAND: Run.Kind.COMMAND,
}


def _guidance(task: Task) -> str:
    if task.action != Task.Action.ASSISTANT:
        return ""
    promised = "; ".join(checks.promised(task))
    lines = [VERDICTS.get(task.notify), promised and f"When you finish, Nightdesk checks that {promised}."]
    return "\n".join(filter(None, lines))


def run_of(task: Task, due_at: datetime, trigger: Run.Trigger) -> Run:
    return Run(
        conversation=task.scope,
        kind=KINDS[task.action],
        trigger=trigger,
        title=task.title,
        instruction=task.text,
        guidance=_guidance(task),
        zone=task.zone,
        profile=task.profile,
        model=task.model,
        workdir=task.workdir,
        machine=task.machine,
        shared_context=task.shared_context,
        max_steps=task.max_steps,
        max_seconds=int(task.max_time.total_seconds()),
        max_tokens=task.max_tokens,
        due_at=due_at,
    )


@transaction.atomic(savepoint=False)
def start(task: Task, due_at: datetime, trigger: Run.Trigger, held_for: str = "") -> Run:
    run = run_of(task, due_at, trigger)
    if task.is_reminder:
        deliver([run])
        return run
    if not machines.is_here(task.machine):
        # Only its own clock can tell whether its conditions are met, and set it going.
        held_for = f"{progress.MACHINE}{task.machine}"
        wakeups.tell_others(wakeups.CLOCK)
    run.held_for = held_for
    if not (task.is_command or task.gate or task.has_checks):
        return runs.create(run)
    run.proof = Run.Proof.REQUIRED if task.has_checks else Run.Proof.NONE
    run.held_for = held_for or (progress.GATE if task.gate else "")
    recipe = {field.name: getattr(task, field.name) for field in Recipe._meta.fields}
    Plan.objects.create(run=runs.create(run), **recipe)
    if not held_for:
        progress.release(run)
    return run


def deliver(reminders: Sequence[Run]) -> None:
    """A reminder needs no worker: its notice is written in this same transaction."""
    now = timezone.now()
    for run in reminders:
        run.status, run.result, run.started_at = Run.Status.SUCCEEDED, run.instruction, now
    runs.insert(reminders)
    reports.reminded(reminders)


def not_run(task: Task, due_at: datetime, status: Run.Status, why: str, slots: int = 1) -> Run:
    run = run_of(task, due_at, Run.Trigger.SCHEDULE)
    run.status, run.error, run.slots = status, why, slots
    if slots > 1:
        run.error = f"{slots:,} due times from {wording.moment(due_at, task.zone)} did not run. {why}"
    return runs.create(run)


def next_free_time(task: Task, after: datetime) -> datetime | None:
    return next_free_times([task], after)[0]


def next_free_times(tasks: Sequence[Task], after: datetime) -> list[datetime | None]:
    """Each one's next due time that has no record. One may have, if the clock has been set back."""
    scopes = [task.scope_id for task in tasks]
    recorded = Run.objects.filter(conversation__in=scopes, trigger=Run.Trigger.SCHEDULE, due_at__gt=after)
    taken = set(recorded.exclude(status=Run.Status.MISSED).values_list("conversation", "due_at"))
    found = []
    for task in tasks:
        rule = task.rule
        due = rule.next_after(after)
        while due and (task.scope_id, due) in taken:
            due = rule.next_after(due)
        found.append(due)
    return found

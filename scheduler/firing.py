"""Gives every due time its one record."""

import logging
from collections import defaultdict
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.db.models import Exists, OuterRef, Q

from assistant import runs, wording
from assistant.models import Run
from assistant.models.runs import LEAD
from assistant.runtime import machines
from scheduler import budgets, conditions, progress, records
from scheduler.models import Task
from scheduler.rules import ScheduleError

logger = logging.getLogger(__name__)

# Tasks per transaction. Few enough that the first of a burst start early and other writers get a turn.
BATCH = 25
REMINDER_BATCH = 250
# As many as can be made ready in the lead, without delaying a reminder that is due with them.
AHEAD_BATCH = 6
DOWN = "Nightdesk was not running, or the machine was asleep."
# Locked, so that a second clock takes other tasks and an edit comes wholly before or after.
# Reminders first, so that a burst of other work cannot delay them.
_IN_TURN = (
    Task.objects.select_related("scope")
    .select_for_update(skip_locked=True, of=["self"])
    .order_by("-action", "next_run_at")
)


def fire_due(now: datetime, *, just_woke: bool = False) -> None:
    size = BATCH
    while True:
        with transaction.atomic():
            batch = list(_IN_TURN.filter(next_run_at__lte=now)[:size])
            punctual = {task.pk: task for task in batch if _is_punctual_reminder(task, now)}
            others = [task for task in batch if task.pk not in punctual]
            if punctual:
                _remind(list(punctual.values()), now)
            for task in others[:BATCH]:
                fire(task, now, just_woke=just_woke)
        if len(batch) < size and len(others) <= BATCH:
            return
        size = BATCH if others else REMINDER_BATCH


def fire_ahead(now: datetime) -> None:
    """Record the assistant's runs that are about to be due. Any with a reason to wait keeps its due time."""
    soon = Q(next_run_at__gt=now, next_run_at__lte=now + LEAD, action=Task.Action.ASSISTANT)
    if not Task.objects.filter(soon).exists():  # Mostly, and then it takes no lock.
        return
    busy = Run.objects.open().filter(conversation=OuterRef("scope"))
    plain = _IN_TURN.filter(soon, machines.ours(), gate="", needs_network=False, needs_power=False)
    with transaction.atomic():
        for task in plain.filter(~Exists(busy))[:AHEAD_BATCH]:
            if task.next_run_at and not budgets.spent(task):
                fire(task, task.next_run_at)


def _is_punctual_reminder(task: Task, now: datetime) -> bool:
    """Whether it has one due time, and nothing to decide about it."""
    assert task.next_run_at
    if not task.is_reminder or _too_late(task, now - task.next_run_at):
        return False
    try:
        return task.rule.span(task.next_run_at, now)[0] == 1
    except ScheduleError:  # `fire` records it.
        return False


def _remind(tasks: list[Task], now: datetime) -> None:
    """All in a few statements, since a thousand may be due on the hour."""
    try:
        with transaction.atomic():
            _remind_together(tasks, now)
    except DatabaseError:
        raise
    except Exception:  # One by one then, so that only the task at fault pays for it.
        for task in tasks:
            fire(task, now)


def _remind_together(tasks: list[Task], now: datetime) -> None:
    together = defaultdict(list)
    for task, due in zip(tasks, records.next_free_times(tasks, now), strict=True):
        together[due].append(task.pk)
    for due, pks in together.items():
        Task.objects.filter(pk__in=pks).update(next_run_at=due, planned_at=now)
    records.deliver([records.run_of(task, task.next_run_at or now, Run.Trigger.SCHEDULE) for task in tasks])


def fire(task: Task, now: datetime, *, just_woke: bool = False) -> None:
    """Record a due task's due times, and plan its next. The caller has locked its row."""
    assert task.next_run_at
    try:
        with transaction.atomic():
            _fire(task, task.next_run_at, now, just_woke)
    except DatabaseError:
        raise
    except Exception as error:  # One task's fault must not stop the clock.
        logger.exception("Task %s could not be started.", task.pk)
        Task.objects.filter(pk=task.pk).update(next_run_at=None, disabled=True)
        why = f"It could not be started, and has been disabled: {error}"
        records.not_run(task, task.next_run_at, Run.Status.FAILED, why)


def _fire(task: Task, first: datetime, now: datetime, just_woke: bool) -> None:
    slots, last = task.rule.span(first, now)
    Task.objects.filter(pk=task.pk).update(next_run_at=records.next_free_time(task, now), planned_at=now)
    own = Run.objects.filter(conversation=task.scope_id)
    if why := _too_late(task, now - last):
        records.not_run(task, first, Run.Status.MISSED, why, slots)
        return
    if slots > 1:
        records.not_run(task, first, Run.Status.MISSED, DOWN, slots - 1)
        if own.filter(trigger=Run.Trigger.SCHEDULE, due_at=last).exclude(status=Run.Status.MISSED).exists():
            return  # It ran before the clock was set back.
    if not task.is_reminder and (earlier := own.open().values("pk", "status").first()):
        records.not_run(task, last, Run.Status.SKIPPED, f"Run {earlier['pk']} was still {earlier['status']}.")
    elif why := budgets.spent(task):
        records.not_run(task, last, Run.Status.SKIPPED, why)
        budgets.announce(task, why)
    else:
        records.start(task, last, Run.Trigger.SCHEDULE, conditions.unmet(task, just_woke=just_woke))


def _too_late(task: Task, lateness: timedelta) -> str:
    if task.skip_if_late and lateness > task.skip_if_late:
        limit = wording.duration(task.skip_if_late)
        return f"It would have started {wording.duration(lateness)} late, and this task's limit is {limit}."
    return ""


def review_held(now: datetime, *, just_woke: bool = False) -> bool:
    """Release the runs whose condition is now met. True if some still wait."""
    held = Run.objects.filter(status=Run.Status.QUEUED).exclude(held_for__in=["", progress.GATE])
    waiting = False
    for run in held.filter(machines.ours()).select_related("conversation__task"):
        if run.trigger == Run.Trigger.USER:  # It waited only for this machine.
            progress.release(run)
            continue
        task = run.conversation.task
        condition = conditions.unmet(task, just_woke=just_woke)
        if why := _too_late(task, now - run.due_at):
            runs.end(run, Run.Status.MISSED, error=f"It was waiting for {run.held_for}. {why}")
        elif not condition:
            progress.release(run)
        elif condition != run.held_for:
            runs.hold(run, condition)
        waiting |= bool(condition)
    return waiting


@transaction.atomic
def replan_after_setback(now: datetime) -> None:
    """A next run that was planned by a clock far ahead would otherwise be waited for as long."""
    for task in Task.objects.select_for_update().filter(planned_at__gt=now, disabled=False):
        Task.objects.filter(pk=task.pk).update(next_run_at=records.next_free_time(task, now), planned_at=now)

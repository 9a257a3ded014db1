"""Putting a reminder off, or marking it done."""

from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import wording
from assistant.chat.delivery import outbox
from assistant.errors import Failed
from assistant.models import Run
from assistant.runtime import wakeups
from scheduler import records
from scheduler.models import Snooze, Task

DEFAULT = timedelta(minutes=10)


def snooze(run: Run, span: timedelta = DEFAULT) -> datetime:
    if not Task.objects.filter(scope=run.conversation_id).exists():
        raise Failed("This reminder's task has been deleted.")
    _set(run, until := timezone.now() + span)
    return until


def mark_done(run: Run) -> None:
    """It also calls off a snooze that is still to come."""
    _set(run, None)


@transaction.atomic
def _set(run: Run, until: datetime | None) -> None:
    if run.kind != Run.Kind.REMINDER or run.status != Run.Status.SUCCEEDED:
        raise ValidationError(f"Run {run.pk} is not a delivered reminder.")
    wakeups.after_commit(wakeups.CLOCK)
    wakeups.after_commit(wakeups.PAGES)
    Snooze.objects.update_or_create(run=run, defaults={"until": until, "pending": bool(until)})
    outbox.close_reminder(run, f"Snoozed until {wording.moment(until, run.zone)}." if until else "Done.")


def fire_due(now: datetime) -> None:
    due = Snooze.objects.filter(pending=True, until__lte=now)
    for each in due.select_related("run__conversation"):
        with transaction.atomic():
            # Another clock, or the user's Done, may have come first.
            if each.until and due.filter(pk=each.pk).update(pending=False):
                same = {
                    name: getattr(each.run, name) for name in ("conversation", "kind", "title", "instruction")
                }
                records.deliver([Run(**same, zone=each.run.zone, due_at=each.until)])

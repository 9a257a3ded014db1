"""The run state machine. Each change is a conditional UPDATE, so of two rivals exactly one wins."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from assistant import plugins, vault, wording
from assistant.errors import Failed
from assistant.models import Conversation, Event, Heartbeat, Pause, Run
from assistant.models.runs import LEAD
from assistant.runtime import machines, queue, wakeups

Status = Run.Status

TRANSITIONS = {
    # A gate command can skip or fail a run that has not begun, and a command may not be able to start.
    Status.QUEUED: {Status.RUNNING, Status.MISSED, Status.SKIPPED, Status.FAILED, Status.CANCELLED},
    Status.RUNNING: {
        Status.SUCCEEDED,
        Status.FAILED,
        Status.INTERRUPTED,
        Status.WAITING,
        Status.QUEUED,
        Status.CANCELLED,
    },
    Status.WAITING: {Status.QUEUED, Status.EXPIRED, Status.CANCELLED},
}


def change(run: Run, expected: str | Iterable[str], *, same_lease: bool = False, **fields: Any) -> bool:
    """Write to a run whose status is still as expected, locking its row. False if someone came first."""
    rows = Run.objects.filter(pk=run.pk, status__in=[expected] if isinstance(expected, str) else expected)
    if same_lease:
        rows = rows.filter(claims=run.claims)
    if not rows.update(**fields):
        return False
    for name, value in fields.items():
        setattr(run, name, value)
    wakeups.after_commit(wakeups.PAGES)
    return True


def _move(run: Run, to: Status, **fields: Any) -> bool:
    sources = [source for source, targets in TRANSITIONS.items() if to in targets]
    return change(run, sources, **{"status": to, "owner": None, "draft": "", **fields})


def log(run: Run, kind: Event.Kind, text: str, at: datetime | None = None) -> None:
    """Add to the transcript. The caller has changed the run in this transaction, so holds its lock."""
    last = run.events.aggregate(last=Max("seq"))["last"] or 0
    Event.objects.create(run=run, seq=last + 1, kind=kind, text=vault.redact(text), at=at or timezone.now())


def insert(new: Sequence[Run]) -> None:
    """Store new runs, and tell nobody."""
    redact, now = vault.redactor(), timezone.now()
    for run in new:
        run.title, run.instruction = redact(run.title)[:200], redact(run.instruction)
        run.result, run.finished_at = redact(run.result), None if run.is_open else now
    Run.objects.bulk_create(new)


def create(run: Run) -> Run:
    """Store a new run: queued, or already ended if there is nothing to wait for."""
    with transaction.atomic(savepoint=False):
        insert([run])
        if not run.is_open:
            plugins.run_ended.send(Run, run=run)
        elif not run.held_for and run.kind != Run.Kind.COMMAND:
            queue.call_runner(run.machine)
        wakeups.after_commit(wakeups.PAGES)
    return run


def is_early(run: Run) -> bool:
    """Whether it was made ready just ahead of a due time that is still to come."""
    return timedelta(0) < run.due_at - timezone.now() <= LEAD


def not_before_due(run: Run) -> datetime:
    return run.due_at if is_early(run) else timezone.now()


def claim(run: Run, owner: Heartbeat | None, at: datetime | None = None) -> bool:
    """Take a queued run. False if another worker, or a cancel, came first.

    A command's run has no owner here: its keeper took it, `at` some time, and holds no lease.
    """
    resumed = run.started_at is not None
    started_at = run.started_at or at or not_before_due(run)
    if not _move(
        run, Status.RUNNING, same_lease=True, owner=owner, claims=run.claims + 1, started_at=started_at
    ):
        return False
    late = started_at - run.due_at
    what = (
        "Going on"
        if resumed
        else f"Started {wording.duration(late)} after it was due"
        if late
        else "Started on time"
    )
    where = f", on the machine {settings.MACHINE}" if settings.SHARED_DATABASE else ""
    log(run, Event.Kind.STATUS, f"{what}{where}.", None if resumed else started_at)
    return True


def tie(run: Run) -> bool:
    """Keep a running run with its working directory from now on. False if that is on another machine.

    A private one is on the machine that first needs it.
    """
    if not run.machine:
        conversation = Conversation.objects.filter(pk=run.conversation_id)
        conversation.filter(machine="").update(machine=settings.MACHINE)
        change(run, Status.RUNNING, machine=conversation.values_list("machine", flat=True).get())
    return machines.is_here(run.machine)


def wait(run: Run) -> bool:
    return _move(run, Status.WAITING)


def requeue(run: Run, why: str = "") -> None:
    if _move(run, Status.QUEUED):
        if why:
            log(run, Event.Kind.PROBLEM, why)
        queue.call_runner(run.machine)


@transaction.atomic
def hold(run: Run, condition: str) -> None:
    """Say what a queued run is waiting for. With no condition it may be claimed."""
    if change(run, Status.QUEUED, held_for=condition) and not condition and run.kind != Run.Kind.COMMAND:
        queue.call_runner(run.machine)


@transaction.atomic(savepoint=False)
def end(run: Run, status: Status, *, result: str = "", error: str = "", outcome: str = "") -> bool:
    now = timezone.now()
    result, error = vault.redact(result), vault.redact(error)
    if not _move(run, status, result=result, error=error, outcome=outcome, finished_at=now, held_for=""):
        return False
    closed = Pause.Status.EXPIRED if status == Status.EXPIRED else Pause.Status.CANCELLED
    run.pauses.filter(status=Pause.Status.OPEN).update(status=closed, settled_at=now)
    kind = Event.Kind.PROBLEM if status in Run.FAILURES else Event.Kind.STATUS
    log(run, kind, f"{status.label}. {error}".strip())
    plugins.run_ended.send(Run, run=run)
    if run.shared_context and run.conversation.runs.filter(status=Status.QUEUED).exists():
        queue.call_runner()  # The next turn was waiting for this one.
    return True


def cancel(run: Run, why: str = "You cancelled it.") -> None:
    with transaction.atomic():
        if not end(run, Status.CANCELLED, error=why):
            run.refresh_from_db()
            raise Failed(f"Run {run.pk} has already ended: {run.status}.")
        wakeups.after_commit(wakeups.RUNNER)

"""What can be done to a task. Pages, admin, commands and tools all come through here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assistant import runs, vault, zones
from assistant.agent import context, grants, workdir
from assistant.errors import Failed
from assistant.models import Conversation, Destination, Grant, Profile, Run
from assistant.models.pauses import PATIENCE
from assistant.redaction import Redactor
from assistant.runtime import machines, wakeups
from scheduler import budgets, firing, readiness, recipes, records
from scheduler.models import Snooze, Task
from scheduler.rules import Rule

# A recurring task's question gives way to its next due time, but only after the user has had most of a day.
LEAST_PATIENCE = timedelta(hours=20)
# The clock and ending runs write these, so a copy that was loaded earlier must not.
LIVE_FIELDS = ("disabled", "next_run_at", "planned_at", "streak", "announced")
Audience: Any = Conversation.audience.through
Delivery: Any = Destination.scopes.through


@dataclass
class Draft:
    """A task, and what hangs from its scope. What is None stays as it was."""

    task: Task
    allow: Iterable[str] | None = None
    audience: Iterable[Conversation] | None = None
    deliver: Iterable[Destination] | None = None


@transaction.atomic
def save(
    task: Task,
    rule: Rule | None = None,
    *,
    allow: Iterable[str] | None = None,
    audience: Iterable[Conversation] | None = None,
    deliver: Iterable[Destination] | None = None,
    read_at: datetime | None = None,
) -> Task:
    """Check and store a new or edited task."""
    before = _refresh(task) if task.pk else None
    if before and rule and rule.to_json() != before.schedule:
        _record_overdue(before, "The schedule was changed before Nightdesk could run it.")
    check(draft := Draft(task, allow, audience, deliver), rule, read_at, before)
    if not before:
        add([draft])
        return task
    if before.title != task.title:
        Conversation.objects.filter(pk=task.scope_id).update(title=task.title)
    if draft.allow is not None:
        grants.replace(task.scope, draft.allow)
    if audience is not None:
        task.scope.audience.set(audience)
    if deliver is not None:
        task.scope.destinations.set(deliver)
    task.problem = readiness.problem_of(task)
    return _store(task)


def check(draft: Draft, rule: Rule | None, read_at: datetime | None, before: Task | None = None) -> None:
    """Tidy a task and plan its next run, or refuse it. Nothing is written.

    `read_at` is when the schedule was read, so that a last due time which has passed since still runs.
    """
    task = draft.task
    if rule:
        task.schedule = rule.to_json()
    elif before:
        task.schedule = before.schedule
    if task.follows_machine_zone and task.zone != zones.machine():
        cause = f"A task that follows the machine's zone must be in {zones.machine()}, not {task.zone}."
        raise ValidationError({"follows_machine_zone": cause})
    _check_fields(task, before)
    if not before or before.schedule != task.schedule:
        _plan(task, timezone.now())
        if read_at and not task.enabled:
            _plan(task, read_at)
        _require_future(task)
    if draft.allow is not None:
        try:
            draft.allow = sorted({grants.clean(name) for name in draft.allow})
        except ValidationError as error:
            raise ValidationError({"allow": error}) from error


@transaction.atomic
def add(drafts: Sequence[Draft]) -> None:
    """Store new tasks that have passed `check`. In bulk, since on SQLite the clock waits meanwhile."""
    scopes = Conversation.objects.bulk_create(
        Conversation(kind=Conversation.Kind.SCOPE, title=draft.task.title) for draft in drafts
    )
    granted, told, sent = [], [], []
    for draft, scope in zip(drafts, scopes, strict=True):
        draft.task.scope = scope
        granted += [Grant(conversation_id=scope.pk, name=name) for name in draft.allow or ()]
        told += [
            Audience(from_conversation_id=scope.pk, to_conversation_id=each.pk)
            for each in draft.audience or ()
        ]
        sent += [Delivery(conversation_id=scope.pk, destination_id=each.pk) for each in draft.deliver or ()]
    Grant.objects.bulk_create(granted)
    Audience.objects.bulk_create(told, ignore_conflicts=True)  # One may be named twice.
    Delivery.objects.bulk_create(sent, ignore_conflicts=True)
    setup = readiness.Setup(granted)
    for draft in drafts:
        draft.task.problem = setup.problem_of(draft.task)
    Task.objects.bulk_create(draft.task for draft in drafts)
    _announce()


def drafts_of(tasks: QuerySet[Task]) -> list[Draft]:
    """Stored tasks, in four queries for any number."""
    scopes = tasks.values("scope")
    allow, audience, deliver = defaultdict(list), defaultdict(list), defaultdict(list)
    for scope, name in Grant.objects.filter(conversation__in=scopes).values_list("conversation", "name"):
        allow[scope].append(name)
    for told in Audience.objects.filter(from_conversation__in=scopes).select_related("to_conversation"):
        audience[told.from_conversation_id].append(told.to_conversation)
    for sent in Delivery.objects.filter(conversation__in=scopes).select_related("destination"):
        deliver[sent.conversation_id].append(sent.destination)
    return [
        Draft(task, allow[task.scope_id], audience[task.scope_id], deliver[task.scope_id])
        for task in tasks.order_by("pk")
    ]


@transaction.atomic
def enable(task: Task) -> None:
    _refresh(task)
    if not task.enabled:
        task.disabled = False
        _plan(task, timezone.now())
        _require_future(task)
        _store(task, "disabled", "next_run_at", "planned_at")


@transaction.atomic
def disable(task: Task) -> None:
    """Its open run goes on."""
    _refresh(task)
    if task.enabled:
        _record_overdue(task, "The task was disabled before Nightdesk could run it.")
        task.disabled, task.next_run_at = True, None
        _store(task, "disabled", "next_run_at")


@transaction.atomic
def delete(task: Task) -> None:
    """Cancels its open runs. The records of its runs stay."""
    scope = task.scope
    task.delete()
    for run in Run.objects.open().filter(conversation=scope):
        runs.end(run, Run.Status.CANCELLED, error="Its task was deleted.")
    Snooze.objects.filter(run__conversation=scope, pending=True).delete()
    grants.replace(scope, [])
    context.reset(scope)
    scope.audience.clear()
    scope.destinations.clear()
    wakeups.after_commit(wakeups.RUNNER)
    wakeups.after_commit(wakeups.PAGES)


@transaction.atomic
def run_now(task: Task) -> Run:
    """Run it once, whatever its schedule, switch and conditions say."""
    return records.start(task, timezone.now(), Run.Trigger.USER)


@transaction.atomic
def move_to_zone(task: Task, zone: str) -> None:
    """Keep its wall-clock times. A due time that has come already is fired first."""
    task.schedule = _refresh(task).schedule
    now, rule = timezone.now(), task.rule
    moved = rule.moved_to(zone)
    if not rule.recurring and min(rule.start, moved.start) <= now:
        moved = replace(rule, zone=moved.zone)  # Or it would be lost, or run twice.
    if task.next_run_at and task.next_run_at <= now:
        firing.fire(task, now)
    task.schedule = moved.to_json()
    if task.enabled:
        _plan(task, now)
    _store(task, "schedule", "next_run_at", "planned_at")


@dataclass(frozen=True)
class Sponsor:
    """A task as the core sees it."""

    task: Task

    def get_absolute_url(self) -> str:
        return self.task.get_absolute_url()

    def run_again(self) -> Run:
        return run_now(self.task)

    def objection_to(self, run: Run) -> str:
        # Whoever presses "Run now" means to spend.
        return budgets.spent(self.task) if run.trigger == Run.Trigger.SCHEDULE else ""

    def pause_deadline(self, now: datetime) -> datetime:
        if self.task.pause_expiry:
            return now + self.task.pause_expiry
        slot = self.task.rule.next_after(now + LEAST_PATIENCE) if self.task.enabled else None
        return min(slot, now + PATIENCE) if slot else now + PATIENCE


def sponsor_of(conversation: Conversation) -> Sponsor | None:
    task = Task.objects.filter(scope=conversation).first() if conversation.is_scope else None
    return Sponsor(task) if task else None


def _refresh(task: Task) -> Task:
    """Lock the stored row, and return it."""
    stored = Task.objects.select_for_update().filter(pk=task.pk).first()
    if not stored:
        raise Failed("That task has been deleted.")
    for name in LIVE_FIELDS:
        setattr(task, name, getattr(stored, name))
    return stored


def _store(task: Task, *fields: str) -> Task:
    task.save(update_fields=fields or None)
    _announce()
    return task


def _announce() -> None:
    wakeups.after_commit(wakeups.CLOCK)
    wakeups.after_commit(wakeups.PAGES)


def _plan(task: Task, now: datetime) -> None:
    task.next_run_at, task.planned_at = None, now
    if not task.disabled:
        task.next_run_at = records.next_free_time(task, now) if task.pk else task.rule.next_after(now)


def _require_future(task: Task) -> None:
    if task.state == "finished":
        raise ValidationError(
            {"when": "This schedule has no time left to run. Choose one that is still to come."}
        )


def _record_overdue(task: Task, why: str) -> None:
    now = timezone.now()
    if task.next_run_at and task.next_run_at <= now:
        slots, _ = task.rule.span(task.next_run_at, now)
        records.not_run(task, task.next_run_at, Run.Status.SKIPPED, why, slots)


def _check_fields(task: Task, before: Task | None) -> None:
    task.title = " ".join(task.title.split())
    task.text = task.text.replace("\r\n", "\n").strip()
    task.profile, task.model, task.workdir = task.profile.strip(), task.model.strip(), task.workdir.strip()
    if task.action != Task.Action.ASSISTANT:
        task.profile, task.model, task.shared_context = "", "", False
    if task.is_reminder:
        task.workdir, task.needs_network, task.needs_power = "", False, False
    recipes.tidy(task)
    task.clean_fields(exclude=["scope", "schedule", "next_run_at", "origin_run"])
    texts = [(field, getattr(task, field)) for field in ("title", "text", "model", "workdir", *recipes.TEXTS)]
    storable, redact = Redactor({}), vault.redactor()
    for field, value in [*texts, *(("env", value) for value in task.env.values())]:
        if storable(value) != value:
            raise ValidationError({field: "It holds a NUL or another character that is not text."})
        if redact(value) != value:
            raise ValidationError(
                {field: "It holds a stored secret's value. Give the secret's name instead."}
            )
    recipes.check(task, before)
    # A profile or folder that went missing since must not stand in the way of other edits.
    if task.profile and not (before and before.profile == task.profile):
        profile = Profile.objects.filter(name__iexact=task.profile).first()
        if not profile:
            raise ValidationError({"profile": f"There is no model profile named “{task.profile}”."})
        task.profile = profile.name
    task.machine = _machine(task, before)
    if task.workdir and not (before and (before.workdir, before.machine) == (task.workdir, task.machine)):
        task.workdir = (_folder if machines.is_here(task.machine) else _folder_elsewhere)(task.workdir)


def _machine(task: Task, before: Task | None) -> str:
    if task.is_reminder:
        return ""
    if task.machine.strip():
        return task.machine if before and before.machine == task.machine else machines.choose(task.machine)
    if task.workdir or task.is_command or task.gate or task.has_checks:
        # Its private folder may be somewhere already.
        return (before.scope.machine if before and not task.workdir else "") or machines.choose()
    return ""


def _folder_elsewhere(text: str) -> str:
    """Its runs say so if there is no such folder."""
    if not Path(text).is_absolute():
        raise ValidationError({"workdir": "For another machine give the folder's whole path, with no ~."})
    return str(Path(text))


def _folder(text: str) -> str:
    try:
        folder = Path(text).expanduser()
        usable = folder.is_absolute() and folder.is_dir()
    except (OSError, RuntimeError):  # Too long a name, or the home of no user.
        usable = False
    if not usable:
        raise ValidationError(
            {"workdir": f"“{text}” is not a folder. Give the whole path of one that exists."}
        )
    if workdir.is_hidden(folder.resolve()):
        raise ValidationError({"workdir": f"“{text}” is private, and no run may use it."})
    return str(folder)

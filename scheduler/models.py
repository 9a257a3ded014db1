from datetime import timedelta

from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from assistant.models import Conversation, Run
from assistant.models.runs import DEFAULT_MAX_SECONDS, DEFAULT_MAX_STEPS
from scheduler.rules import Rule

LONGEST_TEXT = 20_000


def _from_a_second_to(longest: timedelta, words: str) -> list[MinValueValidator | MaxValueValidator]:
    message = f"Choose a time from 1 second to {words}."
    return [MinValueValidator(timedelta(seconds=1), message), MaxValueValidator(longest, message)]


class TaskQuerySet(models.QuerySet["Task"]):
    def enabled(self) -> "TaskQuerySet":
        return self.filter(next_run_at__isnull=False)


class Task(models.Model):
    """Work at a planned time. Change it through `scheduler.tasks`."""

    class Action(models.TextChoices):
        REMIND = "remind", "Reminder"
        ASSISTANT = "assistant", "Assistant"

    class Notify(models.TextChoices):
        ALWAYS = "always", "Always"
        REPORT = "report", "When there is something to report"
        FAILURE = "failure", "Only on failure"

    title = models.CharField(max_length=200)
    action = models.CharField(max_length=12, choices=Action)
    text = models.TextField(validators=[MaxLengthValidator(LONGEST_TEXT)])
    # Its runs, grants, shared context and audience all hang from this hidden conversation.
    scope = models.OneToOneField(Conversation, models.PROTECT, editable=False, related_name="task")

    schedule = models.JSONField(editable=False)  # a Rule
    follows_machine_zone = models.BooleanField(default=False)
    skip_if_late = models.DurationField(
        null=True, blank=True, validators=_from_a_second_to(timedelta(days=365), "a year")
    )
    needs_network = models.BooleanField(default=False)
    needs_power = models.BooleanField(default=False)
    notify = models.CharField(max_length=8, choices=Notify, default=Notify.REPORT)

    # By name, so that removing a profile flags its tasks, and never sends their work to another server.
    profile = models.CharField(max_length=64, blank=True)
    model = models.CharField(max_length=200, blank=True)
    workdir = models.CharField("working directory", max_length=1000, blank=True)
    shared_context = models.BooleanField(default=False)
    pause_expiry = models.DurationField(
        null=True, blank=True, validators=_from_a_second_to(timedelta(days=365), "a year")
    )
    max_steps = models.PositiveIntegerField(
        default=DEFAULT_MAX_STEPS, validators=[MinValueValidator(1), MaxValueValidator(1000)]
    )
    max_time = models.DurationField(
        default=timedelta(seconds=DEFAULT_MAX_SECONDS),
        validators=_from_a_second_to(timedelta(days=1), "a day"),
    )

    disabled = models.BooleanField(default=False, editable=False)
    next_run_at = models.DateTimeField(null=True, editable=False, db_index=True)
    # When `next_run_at` was worked out. A time still to come shows that the clock has been set back.
    planned_at = models.DateTimeField(default=timezone.now, editable=False, db_index=True)
    streak = models.PositiveIntegerField(default=0, editable=False)  # failures in a row
    announced = models.CharField(max_length=12, blank=True, editable=False)  # the streak's told status
    problem = models.TextField(blank=True, editable=False)  # why its next run would fail
    origin = models.CharField(max_length=300, blank=True, editable=False)
    origin_run = models.ForeignKey(Run, models.SET_NULL, null=True, editable=False, related_name="tasks_made")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = TaskQuerySet.as_manager()

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def rule(self) -> Rule:
        return Rule.from_json(self.schedule)

    @property
    def zone(self) -> str:
        return str(self.schedule["zone"])

    @property
    def enabled(self) -> bool:
        return self.next_run_at is not None

    @property
    def state(self) -> str:
        return "enabled" if self.enabled else "disabled" if self.disabled else "finished"

    @property
    def is_reminder(self) -> bool:
        return self.action == self.Action.REMIND


class Snooze(models.Model):
    """What the user did with a delivered reminder: put it off until a time or, with none, marked it done."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="snooze")
    until = models.DateTimeField(null=True)
    pending = models.BooleanField(db_index=True)

    def __str__(self) -> str:
        return f"Snoozed until {self.until}" if self.until else "Done"


class SeenZone(models.Model):
    """The zone that the machine or the browser was last seen in."""

    class Source(models.TextChoices):
        MACHINE = "machine"
        BROWSER = "browser"

    source = models.CharField(max_length=8, choices=Source, primary_key=True)
    zone = models.CharField(max_length=64)
    # The zone before a change, until the user says whether its tasks move.
    previous = models.CharField(max_length=64, blank=True)

    def __str__(self) -> str:
        return f"{self.source}: {self.zone}"

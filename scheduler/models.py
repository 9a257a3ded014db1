from datetime import timedelta
from decimal import Decimal

from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from assistant.models import Conversation, Run
from assistant.models.runs import DEFAULT_MAX_SECONDS, DEFAULT_MAX_STEPS, DEFAULT_MAX_TOKENS
from assistant.models.site import LONGEST_NAME
from processes.models import Launch
from scheduler.rules import Rule

LONGEST_TEXT = 20_000


def _from_a_second_to(longest: timedelta, words: str) -> list[MinValueValidator | MaxValueValidator]:
    message = f"Choose a time from 1 second to {words}."
    return [MinValueValidator(timedelta(seconds=1), message), MaxValueValidator(longest, message)]


class TaskQuerySet(models.QuerySet["Task"]):
    def enabled(self) -> "TaskQuerySet":
        return self.filter(next_run_at__isnull=False)


class Recipe(models.Model):
    """Where a task's commands run, whether there is anything to do, and what success leaves behind."""

    # By name, so that deleting an environment can never move a command onto the host.
    environment = models.CharField(max_length=64, blank=True)
    env = models.JSONField("variables", default=dict, blank=True)
    gate = models.TextField("gate command", blank=True, validators=[MaxLengthValidator(LONGEST_TEXT)])
    expect_file = models.CharField("expected file", max_length=1000, blank=True)
    check_command = models.TextField(blank=True, validators=[MaxLengthValidator(LONGEST_TEXT)])
    expect_url = models.CharField("expected address", max_length=2000, blank=True)

    class Meta:
        abstract = True

    @property
    def variables(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.env.items()]

    @property
    def has_checks(self) -> bool:
        return bool(self.expect_file or self.check_command or self.expect_url)


class Task(Recipe):
    """Work at a planned time. Change it through `scheduler.tasks`."""

    class Action(models.TextChoices):
        REMIND = "remind", "Reminder"
        ASSISTANT = "assistant", "Assistant"
        COMMAND = "command", "Command"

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
    machine = models.CharField(max_length=LONGEST_NAME, blank=True)  # blank if any will do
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
    max_tokens = models.PositiveIntegerField(default=DEFAULT_MAX_TOKENS, validators=[MinValueValidator(1)])
    daily_tokens = models.PositiveIntegerField(default=10_000_000, validators=[MinValueValidator(1)])
    daily_cost = models.DecimalField(
        max_digits=9, decimal_places=2, default=Decimal(20), validators=[MinValueValidator(Decimal("0.01"))]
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

    @property
    def is_command(self) -> bool:
        return self.action == self.Action.COMMAND


class Plan(Recipe):
    """A run's copy of its task's recipe, so that editing the task leaves the run alone."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="plan")
    file_before = models.CharField(max_length=80, blank=True)  # see checks.note_file

    def __str__(self) -> str:
        return f"Plan of run {self.run_id}"


class Stage(models.Model):
    """One thing that Nightdesk itself executes or looks at for a run."""

    class Role(models.TextChoices):
        GATE = "gate", "Gate command"
        COMMAND = "command", "Command"
        FILE = "file", "Expected file"
        CHECK = "check", "Check command"
        URL = "url", "Expected address"

    CHECKS = (Role.FILE, Role.CHECK, Role.URL)

    run = models.ForeignKey(Run, models.CASCADE, related_name="stages", db_index=False)
    role = models.CharField(max_length=8, choices=Role)
    attempt = models.PositiveSmallIntegerField(default=1)  # 2 once the assistant has tried to mend its work
    launch = models.OneToOneField(Launch, models.SET_NULL, null=True, related_name="stage")
    passed = models.BooleanField(null=True)  # null while it is under way
    exit_code = models.IntegerField(null=True)  # negative for a signal
    evidence = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "role", "attempt"], name="each_stage_once")]
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_role_display()} of run {self.run_id}"

    @property
    def is_check(self) -> bool:
        return self.role in self.CHECKS

    @property
    def exit_words(self) -> str:
        code = self.exit_code or 0
        return f"Ended by signal {-code}" if code < 0 else str(code)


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

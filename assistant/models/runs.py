from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

from assistant.models.conversations import Conversation
from assistant.models.site import LONGEST_NAME, Heartbeat

DEFAULT_MAX_STEPS = 40
DEFAULT_MAX_SECONDS = 30 * 60
DEFAULT_MAX_TOKENS = 1_000_000
# Below this, lateness is a figure in the record. Above it, notices say so.
LATE = timedelta(minutes=1)
# An assistant's run may be recorded and claimed this early, so that only its request is left at the due time.
LEAD = timedelta(seconds=0.15)


class RunQuerySet(models.QuerySet["Run"]):
    def open(self) -> "RunQuerySet":
        return self.filter(status__in=Run.OPEN)

    def claimable(self) -> "RunQuerySet":
        return self.filter(
            status=Run.Status.QUEUED, held_for="", kind__in=[Run.Kind.CHAT, Run.Kind.ASSISTANT]
        )

    def unattended(self) -> "RunQuerySet":
        return self.exclude(kind=Run.Kind.CHAT)


class Run(models.Model):
    """One chat turn or one due time of a task. Only `assistant.runs` changes its status."""

    class Kind(models.TextChoices):
        CHAT = "chat"
        ASSISTANT = "assistant"
        REMINDER = "reminder"
        COMMAND = "command"

    class Trigger(models.TextChoices):
        SCHEDULE = "schedule"
        USER = "user"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        SKIPPED = "skipped"
        MISSED = "missed"
        EXPIRED = "expired"
        CANCELLED = "cancelled"
        INTERRUPTED = "interrupted"  # a command whose exit is unknown

    class Outcome(models.TextChoices):
        DONE = "done"
        NOTHING_TO_REPORT = "nothing_to_report"
        FAILED = "failed"

    class Proof(models.TextChoices):
        NONE = "none"
        REQUIRED = "required"  # It cannot succeed until its checks pass.
        VERIFIED = "verified"
        REFUTED = "refuted"

    OPEN = (Status.QUEUED, Status.RUNNING, Status.WAITING)
    FAILURES = (Status.FAILED, Status.MISSED, Status.EXPIRED, Status.INTERRUPTED)

    # What to do. It is copied here, so that editing a task leaves its open run alone.
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    trigger = models.CharField(max_length=12, choices=Trigger, default=Trigger.USER)
    title = models.CharField(max_length=200)
    instruction = models.TextField()
    guidance = models.TextField(blank=True)  # added to the system prompt
    zone = models.CharField(max_length=64)
    profile = models.CharField(max_length=64, blank=True)
    model = models.CharField(max_length=200, blank=True)
    workdir = models.TextField(blank=True)
    machine = models.CharField(max_length=LONGEST_NAME, blank=True)  # blank while any machine will do
    shared_context = models.BooleanField(default=False)
    max_steps = models.PositiveIntegerField(default=DEFAULT_MAX_STEPS)
    max_seconds = models.PositiveIntegerField(default=DEFAULT_MAX_SECONDS)
    max_tokens = models.PositiveIntegerField(default=DEFAULT_MAX_TOKENS)

    # Where it stands.
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED)
    held_for = models.CharField(max_length=100, blank=True)  # the condition that keeps it queued
    owner = models.ForeignKey(Heartbeat, models.SET_NULL, null=True, related_name="runs")
    claims = models.PositiveIntegerField(default=0)  # tells this lease from an earlier one
    crashes = models.PositiveIntegerField(default=0)  # since the last checkpoint
    context_until = models.BigIntegerField(null=True)  # the newest message that the model is shown
    draft = models.TextField(blank=True)  # the reply that is arriving

    # What happened.
    due_at = models.DateTimeField(default=timezone.now)
    slots = models.PositiveIntegerField(default=1)  # due times that this record stands for
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    active_seconds = models.FloatField(default=0)
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    proof = models.CharField(max_length=8, choices=Proof, default=Proof.NONE)
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    # In US dollars. None unless each of its replies had a price.
    cost = models.DecimalField(max_digits=15, decimal_places=8, null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            # A clock that was wrongly set ahead "misses" times that are still to come, so those may recur.
            models.UniqueConstraint(
                fields=["conversation", "due_at"],
                condition=models.Q(trigger="schedule") & ~models.Q(status="missed"),
                name="one_record_per_due_time",
            )
        ]
        indexes = [
            models.Index(fields=["status", "kind"]),
            models.Index(fields=["conversation", "id"]),
            models.Index(fields=["conversation", "status"]),
            models.Index(fields=["conversation", "due_at"]),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}: {self.title}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def uses_model(self) -> bool:
        return self.kind in (self.Kind.CHAT, self.Kind.ASSISTANT)

    @property
    def assurance(self) -> str:
        """How far a success can be trusted. A reminder leaves nothing to check."""
        if self.status != self.Status.SUCCEEDED or self.kind in (self.Kind.CHAT, self.Kind.REMINDER):
            return ""
        return "verified" if self.proof == self.Proof.VERIFIED else "finished, not checked"

    @property
    def lateness(self) -> timedelta | None:
        return self.started_at - self.due_at if self.started_at else None

    @property
    def is_late(self) -> bool:
        return self.lateness is not None and self.lateness >= LATE


class Event(models.Model):
    """One line of a run's transcript."""

    class Kind(models.TextChoices):
        STATUS = "status"
        REPLY = "reply"
        CALL = "call"
        RESULT = "result"
        PAUSE = "pause"
        ANSWER = "answer"
        PROBLEM = "problem"

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    # Ids can commit out of order on PostgreSQL, so a page's cursor is this number.
    seq = models.PositiveIntegerField()
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "seq"], name="event_order")]
        ordering = ["seq"]

    def __str__(self) -> str:
        return f"{self.kind}: {self.text[:60]}"


class Step(models.Model):
    """The checkpoint of one model reply."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    asked_at = models.DateTimeField()
    todo = models.TextField(blank=True)  # as it stood when the model was asked
    response = models.JSONField()  # in pydantic-ai's format
    # Of a reply that says the work is done, in a run that has to prove it.
    claim = models.JSONField(null=True)  # the result and outcome to end with
    objection = models.TextField(blank=True)  # what the model was told when a check failed

    made: list["Call"]  # Its calls, as the journal prefetches them. A plain list takes half the time.

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Step {self.pk}"


class Call(models.Model):
    """One tool call of a step: first its intent, then its checkpoint."""

    class State(models.TextChoices):
        PENDING = "pending"
        INTENDED = "intended"  # found so after a crash, it may have happened
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"  # by the user
        REFUSED = "refused"  # by Nightdesk
        UNCONFIRMED = "unconfirmed"  # It may have happened, and the run has gone on.

    class Deed(models.TextChoices):
        FILE = "file"
        COMMAND = "command"
        FETCH = "fetch"
        DOWNLOAD = "download"
        MAIL = "mail"
        TASK = "task"
        MCP = "mcp", "MCP tool"

    step = models.ForeignKey(Step, models.CASCADE, related_name="calls")
    call_id = models.TextField()  # the provider's
    tool = models.TextField()
    arguments = models.TextField()  # JSON, unless the model got it wrong
    state = models.CharField(max_length=12, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    result = models.TextField(blank=True)
    # Its receipt. A call that only reads or talks has none.
    deed = models.CharField(max_length=8, choices=Deed, blank=True)
    subject = models.TextField(blank=True)
    files = models.JSONField(default=list)  # that were seen to change while a command ran

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.tool

    @property
    def is_settled(self) -> bool:
        return self.state not in (self.State.PENDING, self.State.INTENDED)

import shlex
import uuid
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import models
from django.forms.models import model_to_dict
from django.utils import timezone

from assistant.errors import Failed
from assistant.models import Run
from assistant.models.site import LONGEST_NAME, this_machine
from assistant.runtime import machines
from processes import keeper
from processes.models.environments import Environment

OUTPUT_CAP = 10_000_000
GRACE_SECONDS = 5.0


class CommandLine(models.Model):
    """What to execute, where, and with which variables."""

    argv = models.JSONField()
    machine = models.CharField(max_length=LONGEST_NAME, default=this_machine)
    workdir = models.TextField()
    env = models.JSONField(default=dict, blank=True)
    secrets = models.JSONField(default=list, blank=True)  # names, never values
    environment = models.ForeignKey(Environment, models.SET_NULL, null=True, blank=True)
    # The fields of a run's own sandbox, which has no row. Of a saved environment, they outlast the
    # row, so that deleting it cannot move a command onto the host.
    environment_fields = models.JSONField(default=dict, blank=True)
    port = models.PositiveIntegerField(null=True, blank=True)
    output_cap = models.PositiveBigIntegerField(default=OUTPUT_CAP)
    grace = models.FloatField(default=GRACE_SECONDS)

    class Meta:
        abstract = True

    @property
    def is_here(self) -> bool:
        return machines.is_here(self.machine)

    @property
    def line(self) -> str:
        if len(self.argv) == 3 and Path(self.argv[0]).name in ("sh", "bash") and self.argv[1] == "-c":
            return str(self.argv[2])
        return shlex.join(self.argv)

    @property
    def environment_name(self) -> str:
        fields = self.environment_fields
        return str(self.environment or fields.get("name") or fields.get("kind") or "host")

    @property
    def has_own_sandbox(self) -> bool:
        return (
            self.environment_fields.get("kind") == Environment.Kind.SANDBOX
            and not self.environment_fields["id"]
        )

    def place_in(self, environment: Environment | None) -> None:
        self.environment = environment if environment and environment.pk else None
        self.environment_fields = model_to_dict(environment) if environment else {}

    def place(self) -> Environment | None:
        """The environment to run in, saved or not. None is the host."""
        if self.environment or not self.environment_fields:
            return self.environment
        if self.environment_fields["id"]:
            raise Failed(f"Its environment “{self.environment_name}” was deleted. Choose another.")
        return Environment(**self.environment_fields)


class LaunchQuerySet(models.QuerySet["Launch"]):
    def open(self) -> "LaunchQuerySet":
        return self.filter(status__in=Launch.OPEN)


class Launch(CommandLine):
    """One execution of a command line, under a keeper."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"  # It could not start, exited with an error, was killed, or timed out.
        STOPPED = "stopped"  # because Nightdesk was asked to stop it
        LOST = "lost"  # Its keeper is gone, so its exit is unknown.

    OPEN = (Status.QUEUED, Status.RUNNING)

    # Names its folder. An id could be used twice once a backup is restored.
    token = models.UUIDField(default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="launches")
    command = models.ForeignKey("Command", models.CASCADE, null=True, blank=True, related_name="launches")
    timeout = models.FloatField(null=True, blank=True)
    dies_with_parent = models.BooleanField(default=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED, db_index=True)
    stop_asked = models.BooleanField(default=False)
    taken = models.BooleanField(default=False)  # A worker has come for it, so a keeper may have.
    pid = models.PositiveIntegerField(null=True, blank=True)
    identity = models.CharField(max_length=80, blank=True)  # see keeper.identity
    keeper_pid = models.PositiveIntegerField(null=True, blank=True)
    exit_code = models.IntegerField(null=True, blank=True)  # negative for a signal
    timed_out = models.BooleanField(default=False)
    forced = models.BooleanField(default=False)  # It outlasted the grace time.
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    objects = LaunchQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "launches"

    def __str__(self) -> str:
        return f"Launch {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def changed_at(self) -> datetime:
        return self.ended_at or self.started_at or self.created_at

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "launches", self.token.hex)

    @property
    def log_path(self) -> Path:
        return self.folder / keeper.OUTPUT


class Excerpt(models.Model):
    """The end of a launch's output file, for the machines that cannot read the file."""

    launch = models.OneToOneField(Launch, models.CASCADE, primary_key=True, related_name="+")
    data = models.BinaryField()
    size = models.PositiveBigIntegerField()  # of the file
    cut = models.PositiveBigIntegerField()
    written_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Output of launch {self.pk}"

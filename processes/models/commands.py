from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from assistant.models import Conversation, Run
from processes.models.launches import CommandLine, Launch


class CommandQuerySet(models.QuerySet["Command"]):
    def active(self) -> "CommandQuerySet":
        return self.filter(status__in=Command.ACTIVE)


class Command(CommandLine):
    """A server or watcher that runs in the background. Each start of it is a launch."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        STARTING = "starting"  # It runs, but has not yet listened on its port.
        RUNNING = "running"
        STOPPING = "stopping"
        RESTARTING = "restarting"  # It is waiting out its back-off.
        STOPPED = "stopped"
        EXITED = "exited"
        FAILED = "failed"
        LOST = "lost"

    ALIVE = (Status.STARTING, Status.RUNNING)
    ACTIVE = (Status.QUEUED, *ALIVE, Status.STOPPING, Status.RESTARTING)

    name = models.CharField(max_length=64)
    health_url = models.TextField(blank=True)
    health_command = models.TextField(blank=True)
    max_restarts = models.PositiveIntegerField(default=0, validators=[MaxValueValidator(1000)])
    autostart = models.BooleanField("start with Nightdesk", default=False)
    started_by = models.CharField(max_length=300, blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="background_commands")
    # Who gets its notices. None means the main conversation.
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED, db_index=True)
    launch = models.ForeignKey(Launch, models.SET_NULL, null=True, blank=True, related_name="+")  # the latest
    detail = models.TextField(blank=True)  # how it came to this status
    seen_ports = models.JSONField(default=list, blank=True)  # A stop must see these free too.
    restarts = models.PositiveIntegerField(default=0)  # in a row
    restart_at = models.DateTimeField(null=True, blank=True)
    healthy = models.BooleanField(null=True, blank=True)
    health_detail = models.TextField(blank=True)
    probed_at = models.DateTimeField(null=True, blank=True)

    objects = CommandQuerySet.as_manager()

    class Meta:
        verbose_name = "background command"
        ordering = [Lower("name")]
        constraints = [models.UniqueConstraint(Lower("name"), name="one_command_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("command", args=[self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in self.ACTIVE

    @property
    def is_troubled(self) -> bool:
        return self.status in (self.Status.FAILED, self.Status.LOST, self.Status.RESTARTING)

    @property
    def is_elsewhere(self) -> bool:
        return not self.is_here

    @property
    def variables(self) -> list[str]:
        return [f"{key}={value}" for key, value in sorted(self.env.items())]

    @property
    def has_probe(self) -> bool:
        return bool(self.health_url or self.health_command)

    @property
    def pid(self) -> int | None:
        return self.launch.pid if self.launch and self.launch.is_open else None

    @property
    def log_path(self) -> str | None:
        return str(self.launch.log_path) if self.launch else None

    @property
    def ports(self) -> list[int]:
        """The declared port, and any others that it was seen to listen on."""
        return sorted({*self.seen_ports, *([self.port] if self.port else [])})


class Port(Command):
    """Gives the listening ports, which are never stored, a place in the admin."""

    class Meta:
        proxy = True

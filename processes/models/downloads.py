import os
import uuid
from datetime import timedelta
from pathlib import Path

from django.db import models
from django.urls import reverse
from django.utils import timezone

from assistant.models import Call, Heartbeat, Run
from assistant.models.site import LONGEST_NAME, this_machine
from assistant.runtime import heartbeats, machines


def stamp_of(stat: os.stat_result) -> str:
    return f"{stat.st_size} {stat.st_mtime_ns}"


class DownloadQuerySet(models.QuerySet["Download"]):
    def open(self) -> "DownloadQuerySet":
        return self.filter(status__in=Download.OPEN)

    def unclaimed(self) -> "DownloadQuerySet":
        """This machine's that are queued, or left running by a worker that died."""
        return self.filter(machines.ours(), status__in=Download.ACTIVE, owner=None)


class Download(models.Model):
    """One transfer. Only `processes.downloads` changes it."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PAUSED = "paused"
        COMPLETED = "completed"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    OPEN = (*ACTIVE, Status.PAUSED)

    # What to fetch.
    url = models.TextField("URL")
    machine = models.CharField(max_length=LONGEST_NAME, default=this_machine)
    folder = models.TextField()  # absolute, with no symbolic link in it
    name = models.TextField(blank=True)  # blank until the server names the file
    sha256 = models.CharField("expected SHA-256", max_length=64, blank=True)
    header = models.TextField(blank=True)  # holds [secret:NAME], never the secret
    replace = models.BooleanField(default=False)
    # Apart from `run`, so that a download stays guarded when its run is deleted.
    by_assistant = models.BooleanField(default=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="downloads")
    call = models.OneToOneField(Call, models.SET_NULL, null=True, related_name="+")
    background = models.BooleanField(default=False)  # Its run does not wait for it, and may end first.

    # Where it stands.
    status = models.CharField(max_length=12, choices=Status, default=Status.QUEUED, db_index=True)
    owner = models.ForeignKey(Heartbeat, models.SET_NULL, null=True, related_name="+")
    claims = models.PositiveIntegerField(default=0)  # tells this lease from an earlier one
    token = models.UUIDField(default=uuid.uuid4)  # names the partial file
    validator = models.TextField(blank=True)  # the ETag or date of the bytes in the partial file
    size = models.PositiveBigIntegerField(null=True)
    received = models.PositiveBigIntegerField(default=0)
    furthest = models.PositiveBigIntegerField(default=0)  # that any failed try got
    speed = models.PositiveBigIntegerField(default=0)  # bytes a second
    failures = models.PositiveIntegerField(default=0)  # since a try last got further
    retry_at = models.DateTimeField(null=True)

    # What happened.
    error = models.TextField(blank=True)
    end_declared = models.BooleanField(default=True)  # if not, a cut connection looks like the end
    digest = models.CharField("SHA-256", max_length=64, blank=True)
    stamp = models.CharField(max_length=48, blank=True)  # the whole file's size and time of last change
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    verified_at = models.DateTimeField(null=True)

    objects = DownloadQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name or self.url

    def get_absolute_url(self) -> str:
        return reverse("download", args=[self.pk])

    @property
    def path(self) -> Path:
        return Path(self.folder, self.name)

    @property
    def is_here(self) -> bool:
        return machines.is_here(self.machine)

    @property
    def header_name(self) -> str:
        return self.header.partition(":")[0]

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING and bool(self.owner and not heartbeats.is_gone(self.owner))

    @property
    def observed_status(self) -> str:
        """A download whose worker is gone is waiting for the next one."""
        left = self.status == self.Status.RUNNING and not self.is_running
        return str(self.Status.QUEUED if left else self.status)

    @property
    def percent(self) -> int | None:
        return 100 * self.received // self.size if self.size else None

    @property
    def time_left(self) -> timedelta | None:
        if not (self.size and self.speed and self.is_running):
            return None
        return timedelta(seconds=min(max((self.size - self.received) // self.speed, 1), 10**9))

    @property
    def on_disk(self) -> str:
        """A glance at a completed file: present, modified or missing, or on another machine."""
        if self.status != self.Status.COMPLETED:
            return ""
        if not self.is_here:
            return "on another machine"
        try:
            return "present" if stamp_of(self.path.stat()) == self.stamp else "modified"
        except OSError:
            return "missing"

from datetime import timedelta

from django.db import models
from django.utils import timezone

from assistant.models.runs import Call, Run

PATIENCE = timedelta(days=3)


class PauseQuerySet(models.QuerySet["Pause"]):
    def open(self) -> "PauseQuerySet":
        return self.filter(status=Pause.Status.OPEN)


class Pause(models.Model):
    """Something that a tool call needs from the user."""

    class Kind(models.TextChoices):
        QUESTION = "question"
        APPROVAL = "approval"
        CREDENTIAL = "credential"

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        APPROVED = "approved"
        DENIED = "denied"
        EXPIRED = "expired"
        CANCELLED = "cancelled"

    run = models.ForeignKey(Run, models.CASCADE, related_name="pauses")
    call = models.ForeignKey(Call, models.CASCADE, related_name="pauses")
    kind = models.CharField(max_length=12, choices=Kind)
    # What the answer holds for: a secret's name, or a digest of what an approval showed.
    subject = models.CharField(max_length=100, blank=True)
    prompt = models.TextField()
    detail = models.TextField(blank=True)
    choices = models.JSONField(default=list)
    only_choices = models.BooleanField(default=False)
    grants = models.JSONField(default=list)  # what "always" would add

    status = models.CharField(max_length=12, choices=Status, default=Status.OPEN)
    answer = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    recall_at = models.DateTimeField(null=True)  # cleared when the user has been asked again
    settled_at = models.DateTimeField(null=True)

    objects = PauseQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["status", "expires_at"])]
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.prompt[:80]

    @property
    def is_open(self) -> bool:
        return self.status == self.Status.OPEN

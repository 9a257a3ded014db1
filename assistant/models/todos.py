from django.db import models
from django.utils import timezone

from assistant.models.conversations import Conversation
from assistant.models.runs import Run


class Todo(models.Model):
    """One step of a piece of work. Only `assistant.todos` changes it."""

    class Status(models.TextChoices):
        PENDING = "pending"
        IN_PROGRESS = "in_progress"
        BLOCKED = "blocked"
        DONE = "done"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="todos")
    # Set only for a run with fresh context, whose list no other run sees.
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="todos")
    text = models.CharField(max_length=300)
    status = models.CharField(max_length=12, choices=Status, default=Status.PENDING)

    deliverable = models.CharField(max_length=500, blank=True)  # KIND:NAME
    workdir = models.TextField(blank=True)  # where a file is looked for
    since = models.DateTimeField(default=timezone.now)  # What is older than this proves nothing.
    verified = models.BooleanField(default=False)
    evidence = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "TODO step"
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text

    @property
    def standing(self) -> str:
        if self.status == self.Status.DONE:
            return "verified" if self.verified else "claimed"
        return self.status.replace("_", " ")

from django.conf import settings
from django.db import models

LONGEST_NAME = 63


def this_machine() -> str:
    return settings.MACHINE


class Machine(models.Model):
    """A data folder whose `serve` has joined a PostgreSQL database."""

    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    place = models.TextField()  # the computer's name and the folder
    key_digest = models.CharField(max_length=64, blank=True)
    seen_at = models.DateTimeField(null=True)  # by the database's clock; None if it serves only pages

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Heartbeat(models.Model):
    """A process that says it is alive. For the assistant's worker this is the lease on its runs."""

    role = models.CharField(max_length=40)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    born = models.FloatField()  # seconds after boot, which no change of the clock moves
    seen_at = models.DateTimeField()  # by the database's clock

    def __str__(self) -> str:
        return f"{self.role} on {self.host} (pid {self.pid})"


class SignInLink(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link {self.pk}"

from django.db import models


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

from django.db import models
from django.utils import timezone

from assistant.models.deliveries import Destination
from assistant.models.runs import Run
from assistant.models.site import Heartbeat


class Bot(models.Model):
    """The Telegram bot. Its token is its destination's secret."""

    OFFICIAL_URL = "https://api.telegram.org"

    destination = models.OneToOneField(Destination, models.CASCADE, related_name="bot")
    api_url = models.CharField(max_length=500)
    username = models.CharField(max_length=100)
    zone = models.CharField(max_length=64)  # of its chat turns
    chat_id = models.BigIntegerField(null=True)
    chat_name = models.CharField(max_length=200, blank=True)
    code_digest = models.CharField(max_length=64, blank=True)
    code_expires_at = models.DateTimeField(null=True)
    owner = models.ForeignKey(Heartbeat, models.SET_NULL, null=True, related_name="+")  # the lease to poll
    problem = models.TextField(blank=True)  # why polling keeps failing

    def __str__(self) -> str:
        return f"@{self.username}"


class BotUpdate(models.Model):
    """An update that has been acted on. It is written in the same transaction as its effect."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="updates")
    number = models.BigIntegerField()
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")  # that it began or answered
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "number"], name="an_update_acts_once")]

    def __str__(self) -> str:
        return f"Update {self.number}"

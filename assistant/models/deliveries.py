import uuid

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from assistant.models.conversations import Conversation, Message
from assistant.models.pauses import Pause
from assistant.models.profiles import Secret
from assistant.models.runs import Run
from assistant.models.site import Heartbeat

# With the slash, no run can ask for a secret of this name.
SECRET_PREFIX = "delivery/"
# One or two failed tries are a hiccup, and not worth the user's attention.
LASTING_ATTEMPTS = 3


class Destination(models.Model):
    """A place outside Nightdesk that is sent notices: an Apprise URL, or the Telegram bot's chat."""

    TELEGRAM = "telegram"

    name = models.CharField(max_length=64)
    service = models.CharField(max_length=100)
    secret = models.OneToOneField(Secret, models.CASCADE, related_name="+")
    follows_main = models.BooleanField(default=True)
    scopes = models.ManyToManyField(Conversation, related_name="destinations", blank=True)  # that chose it
    owner = models.ForeignKey(Heartbeat, models.SET_NULL, null=True, related_name="+")  # who is sending
    rests_until = models.DateTimeField(null=True)  # when its service has asked for a wait

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_destination_per_name")]
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_telegram(self) -> bool:
        return self.name == self.TELEGRAM


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def pending(self) -> "DeliveryQuerySet":
        return self.filter(status=Delivery.Status.PENDING)

    def unsent(self) -> "DeliveryQuerySet":
        return self.filter(status__in=[Delivery.Status.PENDING, Delivery.Status.FAILED])

    def troubled(self) -> "DeliveryQuerySet":
        return self.unsent().filter(attempts__gte=LASTING_ATTEMPTS)


class Delivery(models.Model):
    """One message to one destination. Its status is its own, and never a run's."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        WITHDRAWN = "withdrawn"

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="deliveries")
    pause = models.ForeignKey(Pause, models.CASCADE, null=True, related_name="deliveries")
    heading = models.CharField(max_length=400, blank=True)
    text = models.TextField(blank=True)
    tone = models.CharField(max_length=8, choices=Message.Tone, default=Message.Tone.PLAIN)
    can_wait = models.BooleanField(default=False)  # for the end of quiet hours

    status = models.CharField(max_length=12, choices=Status, default=Status.PENDING, db_index=True)
    attempts = models.PositiveIntegerField(default=0)  # that failed
    retry_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)

    # Only in Telegram. Buttons carry the key and not the id, which a restored database would use again.
    key = models.UUIDField(default=uuid.uuid4, unique=True)
    message_id = models.BigIntegerField(null=True, db_index=True)
    is_open = models.BooleanField(default=False, db_index=True)  # a card that still takes an answer
    offer = models.JSONField(default=dict)  # loose text, and the pauses that it might answer
    closes = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")  # the card that it edits

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return self.heading or self.text[:60]


class QuietHours(models.Model):
    """There is one row, or none."""

    start = models.TimeField()
    end = models.TimeField()
    zone = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.start:%H:%M} to {self.end:%H:%M}"


class Monitor(models.Model):
    """The heartbeat URL, which someone else watches. There is one row, or none."""

    secret = models.OneToOneField(Secret, models.CASCADE, related_name="+")
    host = models.CharField(max_length=255)
    called_at = models.DateTimeField(null=True)
    answered_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.host


class Outage(models.Model):
    """A time with no clock, of which the user has been told."""

    began_at = models.DateTimeField(unique=True)
    ended_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Outage from {self.began_at:%Y-%m-%d %H:%M} UTC"

from django.db import models
from django.urls import reverse
from django.utils import timezone

from assistant.models.site import LONGEST_NAME


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible(self) -> "ConversationQuerySet":
        return self.filter(kind__in=[Conversation.Kind.MAIN, Conversation.Kind.CHAT])

    def main(self) -> "Conversation":
        return self.get_or_create(kind=Conversation.Kind.MAIN, defaults={"title": "Main"})[0]


class Conversation(models.Model):
    """A visible chat, or the hidden scope in which one task's runs happen."""

    class Kind(models.TextChoices):
        MAIN = "main"
        CHAT = "chat"
        SCOPE = "scope"

    kind = models.CharField(max_length=8, choices=Kind, default=Kind.CHAT, db_index=True)
    title = models.CharField(max_length=200)
    archived = models.BooleanField(default=False)
    # Of a scope: the visible conversations that get its notices and pauses. None means the main one.
    audience = models.ManyToManyField("self", symmetrical=False, related_name="scopes", blank=True)
    # Where its private working directory is, once a run has used it.
    machine = models.CharField(max_length=LONGEST_NAME, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind"], condition=models.Q(kind="main"), name="one_main")
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("conversation", args=[self.pk])

    @property
    def is_scope(self) -> bool:
        return self.kind == self.Kind.SCOPE

    @property
    def is_main(self) -> bool:
        return self.kind == self.Kind.MAIN


class Message(models.Model):
    """What a chat shows. In a scope, what a task with shared context remembers."""

    class Kind(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        NOTICE = "notice"
        PAUSE = "pause"

    class Tone(models.TextChoices):
        PLAIN = "plain"
        GOOD = "good"
        BAD = "bad"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    kind = models.CharField(max_length=12, choices=Kind)
    heading = models.CharField(max_length=400, blank=True)
    tone = models.CharField(max_length=8, choices=Tone, default=Tone.PLAIN)
    text = models.TextField(blank=True)
    run = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="messages")
    pause = models.ForeignKey("Pause", models.CASCADE, null=True, related_name="messages")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.heading or self.text[:60]


class Grant(models.Model):
    """Something that the runs of one conversation may do without asking."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="grants")
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["conversation", "name"], name="one_grant")]
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

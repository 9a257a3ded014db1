"""Servers of the user's that the assistant's tools call."""

import shlex

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.db.models.functions import Lower

from assistant.models.profiles import Secret


class MailServer(models.Model):
    """There is at most one."""

    class Security(models.TextChoices):
        STARTTLS = "starttls", "STARTTLS"
        TLS = "tls", "TLS"
        NONE = "none", "None"

    host = models.CharField(max_length=255)
    port = models.PositiveIntegerField(validators=[MinValueValidator(1), MaxValueValidator(65535)])
    security = models.CharField(max_length=8, choices=Security)
    sender = models.EmailField()
    username = models.CharField(max_length=255, blank=True)
    password = models.OneToOneField(Secret, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class McpServer(models.Model):
    """A program to start, or a URL."""

    name = models.CharField(
        max_length=24,
        validators=[
            RegexValidator(r"\A[a-z][a-z0-9-]*\Z", "Use letters, digits and hyphens, as in my-notes.")
        ],
    )
    argv = models.JSONField(default=list, blank=True)
    workdir = models.TextField(blank=True)
    env = models.JSONField(default=dict, blank=True)
    secrets = models.JSONField(default=list, blank=True)  # names: variables, or the one bearer token
    url = models.CharField("URL", max_length=2000, blank=True)
    # As last listed, so that a run starts no server until it needs one, and is shown what the user saw.
    tools = models.JSONField(default=list, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name = "MCP server"
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_mcp_server_per_name",
                violation_error_message="An MCP server with that name exists already.",
            )
        ]
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def target(self) -> str:
        return self.url or shlex.join(self.argv)

from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse


class Environment(models.Model):
    """Where a command runs, and what it can see from there."""

    class Kind(models.TextChoices):
        SANDBOX = "sandbox", "Sandbox"
        PROOT = "proot", "PRoot"
        HOST = "host", "Host"

    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.SANDBOX)
    # Lists of whole paths, each seen inside at the same path.
    folders = models.JSONField("writable folders", default=list, blank=True)
    read_only_folders = models.JSONField("read-only folders", default=list, blank=True)
    network = models.BooleanField(default=False)
    root = models.TextField("root folder", blank=True)
    enabled = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_environment_per_name",
                violation_error_message="An environment with that name exists already.",
            )
        ]
        ordering = [Lower("name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("environment", args=[self.pk])

    @property
    def trust(self) -> str:
        """What a command here can reach, in plain words."""
        if self.kind == self.Kind.HOST:
            return "Full trust: commands can do anything that you can."
        if self.kind == self.Kind.PROOT:
            return "Full trust: PRoot is no security boundary, so commands can do anything that you can."
        network = "all of the network, this machine included" if self.network else "no network"
        return f"Commands see its folders and your toolchains, and have {network}."

from django.db import models
from django.db.models.functions import Lower


class SecretQuerySet(models.QuerySet["Secret"]):
    def named(self) -> "SecretQuerySet":
        """The user's own secrets. No run can ask for a profile's key or a destination's URL."""
        return self.exclude(name__contains="/")


class Secret(models.Model):
    PROFILE_PREFIX = "profile/"

    name = models.CharField(max_length=100)
    sealed = models.TextField(editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    objects = SecretQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(Lower("name"), name="one_secret_per_name")]

    def __str__(self) -> str:
        return self.name


class Profile(models.Model):
    """A model server, the model to use there, and its key."""

    class Provider(models.TextChoices):
        OPENAI = "openai", "OpenAI"
        ANTHROPIC = "anthropic", "Anthropic"
        GOOGLE = "google", "Google"
        COMPATIBLE = "openai-compatible", "OpenAI-compatible"

    OFFICIAL_URLS = {
        "openai": "https://api.openai.com/v1",
        "anthropic": "https://api.anthropic.com",
        "google": "https://generativelanguage.googleapis.com",
    }

    name = models.CharField(max_length=64)
    provider = models.CharField(max_length=20, choices=Provider)
    base_url = models.CharField("server address", max_length=500, blank=True)
    model = models.CharField(max_length=200)
    key = models.OneToOneField(Secret, models.SET_NULL, null=True, blank=True)
    is_default = models.BooleanField(default=False)
    problem = models.TextField(blank=True)  # why its server last refused it

    class Meta:
        constraints = [
            models.UniqueConstraint(
                Lower("name"),
                name="one_profile_per_name",
                violation_error_message="A profile with that name exists already.",
            )
        ]
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        return self.base_url or self.OFFICIAL_URLS.get(self.provider, "")

"""Saving, choosing and removing model profiles."""

from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from assistant import plugins, vault
from assistant.chat import notices
from assistant.errors import Failed
from assistant.models import Conversation, Profile, Secret
from assistant.runtime import queue

# Well-known OpenAI-compatible servers: label and usual address.
PRESETS = {
    "ollama": ("Ollama", "http://127.0.0.1:11434/v1"),
    "llama.cpp": ("llama.cpp", "http://127.0.0.1:8080/v1"),
    "lm-studio": ("LM Studio", "http://127.0.0.1:1234/v1"),
    "openrouter": ("OpenRouter", "https://openrouter.ai/api/v1"),
}


def named(name: str) -> Profile:
    """The profile of that name, or the default for a blank one."""
    profiles = Profile.objects.select_related("key")
    found = profiles.filter(name__iexact=name.strip()) if name else profiles.filter(is_default=True)
    if profile := found.first():
        return profile
    raise Failed(missing(name))


def missing(name: str) -> str:
    what = f"no model profile named “{name}”" if name else "no model profile yet"
    return f"There is {what}. Add one in Settings, or with `nightdesk profile add`."


@transaction.atomic
def save(profile: Profile, key: str = "") -> None:
    """Store a new or changed profile. A blank key keeps the stored one, for the same server only."""
    key = key.strip()
    _normalise(profile)
    profile.full_clean()
    before = Profile.objects.filter(pk=profile.pk).first()
    if before and before.key and not key and _origin(before.url) != _origin(profile.url):
        raise ValidationError({"key": "A key goes only to the server it was saved for. Enter it again."})
    if not (key or profile.key or profile.base_url):
        raise ValidationError({"key": f"{profile.get_provider_display()} needs an API key."})
    if key:
        if not (key.isascii() and key.isprintable()) or " " in key or len(key) > vault.LONGEST:
            raise ValidationError({"key": "An API key is one word, with no spaces or unusual characters."})
        secret = profile.key or Secret(name=Secret.PROFILE_PREFIX + profile.name)
        vault.seal(secret, key)
        profile.key = secret
    # After a rename, or a new profile with the old name could not store its key.
    Secret.objects.filter(pk=profile.key_id or 0).update(name=Secret.PROFILE_PREFIX + profile.name)
    profile.problem = ""
    profile.is_default |= not Profile.objects.filter(is_default=True).exists()
    profile.save()
    plugins.setup_changed.send(Profile)
    queue.warm_runner()


@transaction.atomic
def make_default(profile: Profile) -> None:
    Profile.objects.update(is_default=False)
    profile.is_default = True
    profile.save(update_fields=["is_default"])
    plugins.setup_changed.send(Profile)


@transaction.atomic
def remove(profile: Profile) -> None:
    Secret.objects.filter(pk=profile.key_id or 0).delete()
    profile.delete()
    if profile.is_default and (heir := Profile.objects.first()):
        make_default(heir)
        # Their requests now go to another server, perhaps off this machine.
        text = f"“{profile.name}” was removed, so chats and tasks that name no profile now use {heir.url}."
        notices.post(Conversation.objects.main(), f"“{heir.name}” is now the default profile", text)
    plugins.setup_changed.send(Profile)


@transaction.atomic(savepoint=False)
def note_problem(profile: Profile, problem: str) -> None:
    """Record that the server refused the profile or, with no problem, that it answered."""
    problem = vault.redact(problem)
    if Profile.objects.filter(pk=profile.pk).exclude(problem=problem).update(problem=problem):
        plugins.setup_changed.send(Profile)


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc


def _normalise(profile: Profile) -> None:
    profile.name, profile.model = profile.name.strip(), profile.model.strip()
    profile.provider = profile.provider.strip().lower()
    url = profile.base_url.strip().rstrip("/").removesuffix("/chat/completions")
    if profile.provider in PRESETS:
        url = url or PRESETS[profile.provider][1]
        profile.provider = Profile.Provider.COMPATIBLE
    if profile.provider not in Profile.Provider.values:
        known = ", ".join([*Profile.Provider.values, *PRESETS])
        raise ValidationError({"provider": f"“{profile.provider}” is not a provider. Use one of: {known}."})
    if profile.provider == Profile.Provider.ANTHROPIC:
        url = url.removesuffix("/v1")  # Its client adds the version.
    if profile.provider == Profile.Provider.GOOGLE:
        url = url.removesuffix("/v1beta")
    profile.base_url = "" if url == Profile.OFFICIAL_URLS.get(profile.provider) else url
    if not _is_server_address(profile.url):
        advice = (
            "Give the server's address, such as http://127.0.0.1:11434/v1, with no key or password in it."
        )
        raise ValidationError({"base_url": advice})


def _is_server_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        plain = parts.port != 0 and not ("@" in parts.netloc or parts.query or " " in url)
    except ValueError:
        return False
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)

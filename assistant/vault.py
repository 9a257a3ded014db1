"""Named secrets and profile keys, encrypted at rest."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from types import ModuleType

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from assistant import plugins
from assistant.errors import Failed
from assistant.models import Secret
from assistant.redaction import Redactor
from assistant.site import home

# A shorter value turns up in ordinary text, which redaction would then shred.
SHORTEST = 4
LONGEST = 16_000
# Local servers take placeholder keys such as "none" or "ollama". Real keys are far longer.
SHORTEST_KEY = 8


def _fernet() -> ModuleType:
    """On first use, since it takes 6 MB and most commands open no secret."""
    return import_module("cryptography.fernet")


def clean_name(name: str) -> str:
    name = name.strip()
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise ValidationError(
            "A secret's name is up to 64 letters, digits and underscores, such as BLOG_TOKEN."
        )
    return name


def find(name: str) -> Secret | None:
    return Secret.objects.named().filter(name__iexact=name.strip()).first()


@transaction.atomic
def store(name: str, value: str) -> Secret:
    name, value = clean_name(name), value.strip()
    if not SHORTEST <= len(value) <= LONGEST:
        raise ValidationError(f"A secret's value must be {SHORTEST} to {LONGEST:,} characters long.")
    secret = find(name) or Secret(name=name)
    seal(secret, value)
    plugins.setup_changed.send(Secret)
    return secret


@transaction.atomic
def remove(secret: Secret) -> None:
    secret.delete()
    plugins.setup_changed.send(Secret)


def seal(secret: Secret, value: str) -> None:
    # A new key beside old secrets would strand one lot or the other when the old key comes back.
    require_key(others := Secret.objects.exclude(pk=secret.pk))
    if not (settings.VAULT_KEY or others):
        home.create_once(settings.DATA_DIR / "secrets.key", _fernet().Fernet.generate_key().decode())
    secret.sealed = _fernet().Fernet(_key()).encrypt(value.encode()).decode()
    secret.save()


def reveal(secret: Secret) -> str:
    try:
        return str(_fernet().Fernet(_key()).decrypt(secret.sealed), "utf-8")
    except _fernet().InvalidToken as error:
        raise Failed(
            f"{secret.name} was stored with another key than {key_source()}. See `nightdesk doctor`."
        ) from error


def opens(secret: Secret) -> bool:
    try:
        reveal(secret)
    except Failed:
        return False
    return True


def require_key(stored: QuerySet[Secret]) -> None:
    """Refuses if there are secrets, and the key opens none of them."""
    if stored and not any(map(opens, stored)):
        names = ", ".join(sorted(secret.name for secret in stored))
        raise Failed(
            f"The key in {key_source()} is missing, or opens none of the stored secrets. "
            f"Put back the one that they were stored with, or remove them: {names}."
        )


def values(names: Iterable[str]) -> dict[str, str]:
    """The named secrets' values, by name."""
    found = {name: find(name) for name in names}
    if missing := [name for name, secret in found.items() if not secret]:
        raise Failed(f"There is no secret named {missing[0]}. Store it first.")
    return {name: reveal(secret) for name, secret in found.items() if secret}


def redactor() -> Redactor:
    """A redactor for the secrets stored right now."""
    # Without the key no secret can be used either, and work that needs none should go on.
    with suppress(Failed):
        rows = tuple(Secret.objects.values_list("name", "sealed"))
        # Cached by key too, or secrets would stay unmasked after a wrong key is put right.
        Redactor.latest = _redactor_for(rows, _key() if rows else "")
    return Redactor.latest


def redact(text: str) -> str:
    return redactor()(text) if text else text


@lru_cache(maxsize=1)
def _redactor_for(rows: tuple[tuple[str, str], ...], key: str) -> Redactor:
    values = {}
    for name, sealed in rows:
        with suppress(_fernet().InvalidToken):
            value = _fernet().Fernet(key).decrypt(sealed).decode()
            if len(value) >= SHORTEST_KEY or "/" not in name:
                values[name] = value
    return Redactor(values)


def key_source() -> str:
    return "NIGHTDESK_KEY" if settings.VAULT_KEY else str(settings.DATA_DIR / "secrets.key")


def _key() -> str:
    if settings.VAULT_KEY:
        return settings.VAULT_KEY
    path = settings.DATA_DIR / "secrets.key"
    try:
        _fernet().Fernet(key := path.read_text().strip())
    except FileNotFoundError as error:
        raise Failed(f"The key file {path} is missing. Put it back, or see `nightdesk doctor`.") from error
    except (OSError, ValueError) as error:
        raise Failed(f"The key file {path} is damaged. Put back a good copy, or delete it.") from error
    return key

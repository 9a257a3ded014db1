"""What a person must know about the key, which no backup holds."""

from django.conf import settings

from assistant import vault, wording
from assistant.models import Secret


def locked() -> list[str]:
    """The names of the secrets that this machine's key does not open."""
    return [secret.name for secret in Secret.objects.order_by("name") if not vault.opens(secret)]


def after_backup() -> str:
    if not (count := Secret.objects.count()):
        return ""
    return " ".join(trouble()).strip() or (
        f"It holds {wording.counted(count, 'encrypted secret')}, but not the key. "
        f"Keep a copy of {vault.key_source()} somewhere else, or they cannot be restored."
    )


def trouble() -> tuple[str, str]:
    """What is wrong with the key, and how to mend it. Both are blank if nothing is."""
    if not (names := locked()):
        return "", ""
    return (
        f"The key to {wording.counted(len(names), 'secret')} is not here: {', '.join(names)}.",
        f"Copy the secrets.key that they were stored with to {settings.DATA_DIR}, or into NIGHTDESK_KEY. "
        "If it is lost, remove them all and enter them again.",
    )

"""A download's changes of state. Each is a conditional UPDATE, so of two rivals exactly one wins."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.utils import timezone

from assistant import vault
from assistant.chat import notices
from assistant.models import Conversation, Heartbeat, Message
from assistant.runtime import wakeups
from processes.downloads import wording
from processes.models import Download

Status = Download.Status
RELEASED: dict[str, Any] = {"owner": None, "speed": 0, "retry_at": None}


def change(download: Download, expected: Iterable[str], *, same_lease: bool = False, **fields: Any) -> bool:
    """Write to a download whose status is still as expected. False if someone came first."""
    rows = Download.objects.filter(pk=download.pk, status__in=expected)
    if same_lease:
        rows = rows.filter(claims=download.claims)
    if not rows.update(**fields):
        return False
    for name, value in fields.items():
        setattr(download, name, value)
    wakeups.after_commit(wakeups.PAGES)
    return True


def claim(download: Download, owner: Heartbeat) -> bool:
    fields = {**RELEASED, "status": Status.RUNNING, "owner": owner, "claims": download.claims + 1}
    return change(download, Download.ACTIVE, same_lease=True, **fields)


def record(download: Download, **fields: Any) -> bool:
    """A worker's write. False if the download is no longer its own."""
    return change(download, [Status.RUNNING], same_lease=True, **fields)


@transaction.atomic
def end(download: Download, status: Status, *, error: str = "", **fields: Any) -> bool:
    error = vault.redact(error)
    if not record(download, **RELEASED, status=status, error=error, finished_at=timezone.now(), **fields):
        return False
    # A run reports on the downloads that it waits for, and may have been told to keep quiet.
    if download.background or not download.by_assistant:
        source = download.run.conversation if download.run else Conversation.objects.main()
        if error:
            notices.post(source, f"Download {download.pk} failed: {download}", error, tone=Message.Tone.BAD)
        else:
            # Indented, so that Markdown leaves the path as it is.
            text = f"{wording.proof(download)}\n\n    {download.path}"
            notices.post(source, f"Downloaded {download}", text, tone=Message.Tone.GOOD)
    return True

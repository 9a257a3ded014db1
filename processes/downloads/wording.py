"""What pages, notices, commands and the tool all say about a download."""

from django.template.defaultfilters import filesizeformat

from assistant import wording
from processes.models import Download


def progress(download: Download) -> str:
    amount = filesizeformat(download.received)
    if download.status == Download.Status.COMPLETED:
        return amount
    parts = [f"{amount} of {filesizeformat(download.size)}" if download.size else amount]
    if not download.is_running:
        return parts[0] if download.received else ""
    if download.received == download.size:
        parts.append("verifying" if download.sha256 else "saving")
    else:
        parts.append(f"{filesizeformat(download.speed)}/s" if download.speed else "waiting for the server")
        if left := download.time_left:
            parts.append(f"{wording.duration(left)} left")
    return " · ".join(parts)


def proof(download: Download) -> str:
    """How far a completed download is known to be right."""
    size = wording.counted(download.received, "byte")
    if download.sha256:
        return f"{size} arrived, and the SHA-256 checksum matches."
    if download.end_declared:
        return f"{size} arrived, which is all that the server declared. No checksum was given."
    return f"{size} arrived. With no declared length and no checksum, nothing proves that this is all of it."


def mismatch(expected: str, found: str) -> str:
    return f"The SHA-256 checksum differs.\nExpected {expected}\nFound {found}"

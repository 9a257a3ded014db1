"""What can be done to a download. Pages, admin, commands and the tool all call these."""

import hashlib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django_q.tasks import async_task

from assistant.errors import Failed
from assistant.models import Call, Run
from assistant.runtime import heartbeats, machines, wakeups
from processes.downloads import inputs, partial, queue, states, wording
from processes.models import Download

T = TypeVar("T")
Status = Download.Status


@transaction.atomic
def add(
    url: str,
    to: str,
    *,
    sha256: str = "",
    header: str = "",
    replace: bool = False,
    machine: str = "",
    call: Call | None = None,
    background: bool = False,
) -> Download:
    """Queue a download. `to` is a file, or a folder in which the server names it."""
    errors: dict[str, ValidationError] = {}

    def read(field: str, reader: Callable[[str], T], text: str, blank: T) -> T:
        try:
            return reader(text)
        except ValidationError as error:
            errors[field] = error
            return blank

    download = Download(
        url=read("url", inputs.url, url, ""),
        sha256=read("sha256", inputs.checksum, sha256, ""),
        header=read("header", inputs.header, header, ""),
        replace=replace,
        machine=machines.choose(call.step.run.machine if call else machine),
        background=background,
    )
    destination = inputs.destination if download.is_here else inputs.destination_elsewhere
    download.folder, download.name = read("to", destination, to, ("", ""))
    if download.name and (obstacle := _obstacle(download)):
        errors["to"] = ValidationError(obstacle)
    if errors:
        raise ValidationError(errors)
    if call:
        download.by_assistant, download.call, download.run = True, call, call.step.run
    download.save()
    queue.call_worker(download.machine)
    wakeups.after_commit(wakeups.PAGES)
    return download


def _obstacle(download: Download) -> str:
    neighbours = Download.objects.open().filter(machine=download.machine)
    if rival := neighbours.filter(folder=download.folder, name=download.name).first():
        return f"Download {rival.pk} is already fetching {download.path}. Cancel it, or choose another name."
    if not download.is_here:
        return ""  # Its transfer looks too.
    if download.path.exists() and not download.path.is_file():
        return f"{download.path} is not an ordinary file. Choose another name."
    return partial.taken(download.path) if download.path.exists() and not download.replace else ""


def _move(download: Download, sources: Iterable[str], to: Status, verb: str, **fields: Any) -> None:
    moved = states.change(download, sources, **states.RELEASED, status=to, **fields)
    download.refresh_from_db()
    if not moved:
        raise Failed(f"Download {download.pk} is {download.observed_status}, so it cannot be {verb}.")
    wakeups.after_commit(queue.CHANNEL)


def pause(download: Download) -> None:
    _move(download, Download.OPEN, Status.PAUSED, "paused", error="")


def resume(download: Download) -> None:
    _requeue(download, [Status.PAUSED], "resumed")


def retry(download: Download) -> None:
    """Try again after a failure or a cancel, or without waiting for the next try."""
    _requeue(download, [Status.FAILED, Status.CANCELLED, Status.QUEUED], "retried")


@transaction.atomic
def _requeue(download: Download, sources: Iterable[str], verb: str) -> None:
    _move(download, sources, Status.QUEUED, verb, error="", failures=0, furthest=0, finished_at=None)
    queue.call_worker(download.machine)


@transaction.atomic
def cancel(download: Download) -> None:
    fields = {"error": "", "received": 0, "validator": "", "finished_at": timezone.now()}
    _move(download, Download.OPEN, Status.CANCELLED, "cancelled", **fields)
    _discard_partial_file(download)


def _discard_partial_file(download: Download) -> None:
    if download.is_here:
        transaction.on_commit(lambda: partial.discard(download))
    else:
        cluster = machines.queue_of(heartbeats.GENERAL_CLUSTER, download.machine)
        async_task("processes.downloads.actions.discard_if_unwanted", download, cluster=cluster)


def discard_if_unwanted(download: Download) -> None:
    """The django-q2 task. The download may have been retried while the message waited."""
    if not Download.objects.open().filter(pk=download.pk).exists():
        partial.discard(download)


def remove(download: Download) -> None:
    """Forget a download that has ended. A completed file stays."""
    if not Download.objects.filter(pk=download.pk).exclude(status__in=Download.OPEN).delete()[0]:
        raise Failed(f"Download {download.pk} has not ended. Cancel it first.")
    _discard_partial_file(download)
    wakeups.after_commit(wakeups.PAGES)


def verify(download: Download) -> str:
    """Read the file on disk again, and say what that proves. A fault is recorded, and raised."""
    if download.status != Status.COMPLETED:
        raise Failed(f"Download {download.pk} is {download.observed_status}, so there is no file to verify.")
    if not download.is_here:
        raise Failed(f"The file is on the machine {download.machine}. Verify it there.")
    known, digest, fault = download.digest, "", ""
    try:
        with download.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        fault = f"{download.path} cannot be read: {error.strerror}."
    if digest and known and digest != known:
        fault = f"The file has changed since it arrived. {wording.mismatch(known, digest)}"
    elif digest and not known and download.on_disk != "present":
        fault = "The file has been modified since it arrived, and there is no checksum to compare it with."
    kept = known if fault else digest
    states.change(download, [Status.COMPLETED], error=fault, digest=kept, verified_at=timezone.now())
    if fault:
        raise Failed(fault)
    if known:
        return "The file on disk matches its SHA-256 checksum."
    return "The file's size and date are as it arrived. Its SHA-256 is now recorded for later checks."


def on_run_ended(run: Run, **_: Any) -> None:
    """A run that was cancelled or timed out takes along the download that it was waiting for."""
    for download in Download.objects.open().filter(run=run, background=False).select_for_update():
        cancel(download)

"""This app's part in `prune`, `restore` and `doctor`."""

import os
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from assistant import wording
from assistant.upkeep import batches
from assistant.upkeep.findings import FAILED, OK, WARNING, Finding
from processes import environments, keeper, launches, sandbox
from processes.downloads import partial
from processes.models import Command, Download, Environment, Launch


def needed_runs() -> Q:
    """Those that started something which is still there."""
    return (
        Q(pk__in=Launch.objects.open().exclude(run=None).values("run"))
        | Q(pk__in=Download.objects.open().exclude(run=None).values("run"))
        | Q(Exists(Command.objects.filter(run=OuterRef("pk"))))
    )


def prune(cutoff: datetime) -> Iterator[tuple[str, int]]:
    # One that belongs to a run stays as long as the run does. Deleting a launch removes its output.
    ended = Launch.objects.exclude(status__in=Launch.OPEN).filter(run=None, ended_at__lt=cutoff)
    yield "launches", batches.delete(ended.exclude(Exists(Command.objects.filter(launch=OuterRef("pk")))))
    old = Download.objects.exclude(status__in=Download.OPEN).filter(created_at__lt=cutoff)
    yield "downloads", batches.delete(old.exclude(finished_at__gte=cutoff), _discard_partial_files)
    strays = [path for path in _strays() if path.stat().st_mtime < cutoff.timestamp() and not _is_kept(path)]
    for path in strays:
        shutil.rmtree(path, ignore_errors=True)
    yield "stray_output", len(strays)


def _discard_partial_files(downloads: QuerySet[Download]) -> None:
    doomed = list(downloads.exclude(status=Download.Status.COMPLETED))
    transaction.on_commit(lambda: list(map(partial.discard, doomed)))


def _strays() -> list[Path]:
    """Output folders with no launch: a restore left them, or another machine pruned their rows."""
    root = Path(settings.DATA_DIR, "launches")
    names = set(os.listdir(root)) if root.is_dir() else set()  # noqa: PTH208
    names.difference_update(token.hex for token in Launch.objects.values_list("token", flat=True).iterator())
    return [root / name for name in sorted(names) if (root / name).is_dir()]


def _is_kept(folder: Path) -> bool:
    return keeper.poke(folder / keeper.CONTROL, b"")


def after_restore() -> str:
    # A backup holds no queue messages.
    for launch in Launch.objects.filter(status=Launch.Status.QUEUED, dies_with_parent=False):
        launches.queue(launch)
    if not (alive := [folder for folder in _strays() if _is_kept(folder)]):
        return ""
    return (
        f"Still running, but unknown to the backup: {wording.counted(len(alive), 'command')}. "
        f"Stop each by the pid in its {keeper.STATE}, in {', '.join(map(str, alive))}."
    )


def examine() -> Iterator[Finding]:
    if problem := sandbox.problem():
        mend = (
            "On Linux, install bubblewrap and allow user namespaces. "
            "Until then each command of the assistant's waits for your approval."
        )
        yield Finding("sandbox", WARNING, problem, mend)
    else:
        yield Finding("sandbox", OK, "bubblewrap ran a trial command.")
    for environment in Environment.objects.filter(enabled=True):
        if problem := environments.problem(environment):
            mend = f'Put that right, or use `nightdesk environment edit "{environment}"`.'
            yield Finding("environments", FAILED, f"{environment}: {problem}", mend)

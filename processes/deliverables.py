"""Checks the downloads and background commands that TODO steps name."""

import os
from pathlib import Path

from django.db.models import Q

from assistant.agent import workdir
from assistant.errors import Failed
from assistant.models import Run, Todo
from processes import background
from processes.downloads import wording
from processes.models import Command, Download


def download(step: Todo, name: str) -> str:
    root = workdir.root(Run(conversation=step.conversation, workdir=step.workdir))
    path = Path(os.path.realpath(root / os.path.expanduser(name)))  # noqa: PTH111 (It never raises.)
    named = Q(folder=str(path.parent), name=path.name) | Q(url=name)
    found = Download.objects.filter(named, created_at__gte=step.since).order_by("-pk").first()
    if not found:
        what = f"of {name}" if "://" in name else f"to {path}"
        raise Failed(f"No download {what} was started for this work.")
    if found.on_disk != "present":
        raise Failed(f"The download of {name} is {found.on_disk or found.observed_status}.")
    return f"Downloaded to {found.path}. {wording.proof(found)}"


def command(step: Todo, name: str) -> str:
    if not (found := Command.objects.filter(name__iexact=name).first()):
        raise Failed(f"There is no background command named {name}.")
    found = background.observe(found, survey=True)
    if found.status != Command.Status.RUNNING:
        raise Failed(f"{found} is {found.status}.")
    if found.has_probe and not found.healthy:
        raise Failed(f"{found} runs, but its probe has not passed.")
    return f"{found} is running as pid {found.pid}."

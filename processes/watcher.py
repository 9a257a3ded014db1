"""The process that looks after this machine's launches, so that none is shown as it no longer is."""

import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, connection
from django.utils import timezone

from assistant.runtime import heartbeats, machines, wakeups
from processes import background, excerpts, keeper, launches, probes
from processes.models import Command, Launch

logger = logging.getLogger(__name__)
Row = TypeVar("Row")

# A keeper wakes the watcher when its command ends. This look is for a keeper that was killed.
GLANCE_SECONDS = 1.0
# While a port is about to open or close.
HURRY_SECONDS = 0.25
HURRY_FOR = 10.0
PROBES_AT_ONCE = 8


def run() -> None:
    listener = wakeups.Listener(launches.WATCHER)
    watcher = Watcher()
    _autostart()
    while True:
        try:
            seconds = watcher.tick()
        except DatabaseError as error:
            logger.warning("The watcher cannot reach the database: %s", error)
            connection.close()
            seconds = GLANCE_SECONDS
        listener.wait(seconds)


def _autostart() -> None:
    """Once for each `serve`, or a watcher that crashed would undo the user's stops."""
    marker = Path(settings.DATA_DIR, "run", "autostarted")
    serve = f"{os.getppid()} {keeper.identity(os.getppid())}"
    if not marker.exists() or marker.read_text() != serve:
        _each(background.start_with_nightdesk, Command.objects.filter(autostart=True))
        marker.write_text(serve)


class Watcher:
    def __init__(self) -> None:
        self.pulse = heartbeats.Pulse(launches.WATCHER)
        self.pool = ThreadPoolExecutor(PROBES_AT_ONCE)
        self.probing: dict[int, Future[None]] = {}

    def tick(self) -> float:
        """Look at everything once, and return the seconds until the next look."""
        surveying = self.pulse.beat()
        _each(launches.observe, open_launches := list(Launch.objects.open().filter(machines.ours())))
        _each(excerpts.share, open_launches)
        commands = list(Command.objects.active().filter(machines.ours()).select_related("launch"))
        _each(lambda command: background.advance(command, survey=surveying), commands)
        self.probing = {pk: probe for pk, probe in self.probing.items() if not probe.done()}
        for command in commands:
            if command.pk not in self.probing and probes.is_due(command):
                self.probing[command.pk] = self.pool.submit(_probe, command)
        if any(map(_is_changing, commands)):
            return HURRY_SECONDS
        return GLANCE_SECONDS if open_launches or commands else heartbeats.BEAT_SECONDS


def _is_changing(command: Command) -> bool:
    if command.status == Command.Status.STARTING and command.launch and command.launch.started_at:
        return (timezone.now() - command.launch.started_at).total_seconds() < HURRY_FOR
    return command.status == Command.Status.STOPPING


def _each(step: Callable[[Row], object], rows: Iterable[Row]) -> None:
    for row in rows:
        try:
            step(row)
        except ObjectDoesNotExist:
            pass  # It was deleted meanwhile.
        except Exception:  # One must not keep the others from being watched.
            logger.exception("The watcher could not look after %s.", row)


def _probe(command: Command) -> None:
    _each(probes.check, [command])
    connection.close()

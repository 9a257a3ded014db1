"""The process that looks after this machine's launches, so that none is shown as it no longer is."""

import logging
import os
import select
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from assistant.runtime import heartbeats, machines, wakeups
from processes import background, excerpts, keeper, launches, ports, probes
from processes.models import Command, Launch

logger = logging.getLogger(__name__)
Row = TypeVar("Row")

# A keeper wakes the watcher when its command ends. This look is for a keeper that was killed.
GLANCE_SECONDS = 1.0
# While a port is about to open or close.
HURRY_SECONDS = 0.25
HURRY_FOR = 10.0
PROBES_AT_ONCE = 8
# While all is steady it waits on the keepers' pipes, and looks at everything this seldom.
STEADY_SECONDS = 60.0
# A command mostly opens its ports when it is young, so then they are looked for at every beat.
YOUNG = timedelta(minutes=1)


def run() -> None:
    """Returns when there has been nothing to watch for a while. A wake-up starts it again."""
    listener = wakeups.Listener(launches.WATCHER)
    watcher = Watcher()
    _autostart()
    hinted = True
    while True:
        try:
            if not hinted and watcher.is_idle:
                watcher.pulse.end()
                return
            seconds = watcher.tick() if hinted or not watcher.is_steady() else watcher.rest()
        except DatabaseError as error:
            logger.warning("The watcher cannot reach the database: %s", error)
            connection.close()
            seconds = GLANCE_SECONDS
        hinted = watcher.wait(listener, seconds)


def wake_if_needed() -> None:
    """For a wake-up that was lost with its sender."""
    if (_launches().exists() or _commands().exists()) and not heartbeats.beats_here(launches.WATCHER):
        wakeups.send(launches.WATCHER)


def _launches() -> QuerySet[Launch]:
    return Launch.objects.open().filter(machines.ours())


def _commands() -> QuerySet[Command]:
    return Command.objects.active().filter(machines.ours())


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
        self.steady_until = self.surveyed_at = 0.0
        self.pipes: list[int] = []  # of the keepers, while all is steady
        self.probed: list[Command] = []
        self.sockets: set[tuple[int, str, int | None]] | None = None
        self.is_idle = False

    def is_steady(self) -> bool:
        return time.monotonic() < self.steady_until and not any(map(probes.is_due, self.probed))

    def wait(self, listener: wakeups.Listener, seconds: float) -> bool:
        """True if there was a wake-up, or a keeper has gone, which leaves its pipe without a reader."""
        poll = select.poll()
        for pipe in (listener.pipe, *self.pipes):
            poll.register(pipe, select.POLLIN)
        woken = bool(poll.poll(seconds * 1000))
        return listener.wait(0) or woken

    def rest(self) -> float:
        self.pulse.beat()
        return GLANCE_SECONDS if self.probed else heartbeats.BEAT_SECONDS

    def tick(self) -> float:
        """Look at everything once, and return the seconds until the next look."""
        self.steady_until, self.is_idle = 0, False
        while self.pipes:
            os.close(self.pipes.pop())
        beat = self.pulse.beat()
        _each(launches.observe, open_launches := list(_launches()))
        _each(excerpts.share, open_launches)
        commands = list(_commands().select_related("launch"))
        self.is_idle = not (open_launches or commands)
        whole = self._is_survey_due(commands)
        _each(
            lambda command: background.advance(command, survey=whole or (beat and _is_young(command))),
            commands,
        )
        self.probing = {pk: probe for pk, probe in self.probing.items() if not probe.done()}
        for command in commands:
            if command.pk not in self.probing and probes.is_due(command):
                self.probing[command.pk] = self.pool.submit(_probe, command)
        settled = all(each.status == Launch.Status.RUNNING and not each.stop_asked for each in open_launches)
        settled &= all(each.status == Command.Status.RUNNING and not _is_young(each) for each in commands)
        if settled and not settings.SHARED_DATABASE:  # Other machines' pages need the output as it comes.
            self._settle(open_launches, commands)
        if any(map(_is_changing, commands)):
            return HURRY_SECONDS
        return heartbeats.BEAT_SECONDS if self.is_idle else GLANCE_SECONDS

    def _is_survey_due(self, commands: list[Command]) -> bool:
        """One look at the machine's ports spares a look at each command's processes."""
        if time.monotonic() - self.surveyed_at < STEADY_SECONDS:
            return False
        before, self.surveyed_at = self.sockets, time.monotonic()
        self.sockets = set(ports.sockets()) if commands else None
        # A port may also have been noted, and closed again, between two looks.
        listening = {port for port, _, _ in self.sockets or ()}
        return self.sockets != before or any(set(command.seen_ports) - listening for command in commands)

    def _settle(self, open_launches: list[Launch], commands: list[Command]) -> None:
        with suppress(OSError):  # A keeper has just gone, so all is not steady.
            for launch in open_launches:
                self.pipes.append(os.open(launch.folder / keeper.CONTROL, os.O_WRONLY | os.O_NONBLOCK))
            self.steady_until = self.surveyed_at + STEADY_SECONDS
            self.probed = [command for command in commands if command.has_probe]


def _is_young(command: Command) -> bool:
    return bool(command.launch and timezone.now() - command.launch.changed_at < YOUNG)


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

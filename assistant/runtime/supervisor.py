"""Keeps Nightdesk's processes alive, and takes them along however it ends.

Children are forked, so they share the memory of one loaded Django and restart at once. Each leads a
process group, and holds one end of a socket pair whose other end only the supervisor holds.
"""

import fcntl
import gc
import logging
import os
import select
import signal
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from django.db import connections

from assistant.runtime import wakeups

logger = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
GRACE_SECONDS = 3.0
# A child that dies younger than this is restarted ever more slowly, up to this wait.
STEADY_SECONDS = 5.0


@dataclass
class Child:
    name: str
    target: Callable[[], None]
    # Of one that returns when it has nothing to do. Held open, so that a wake-up sent as it leaves is kept.
    bell: wakeups.Listener | None = None
    resting: bool = False
    pid: int = 0
    lifeline: socket.socket | None = None
    start_at: float = 0.0
    backoff: float = 0.0

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def wait(self, seconds: float) -> None:
        """Wait for the whole group to end, which closes its end of the lifeline."""
        assert self.lifeline
        select.select([self.lifeline], [], [], max(seconds, 0))

    def mend_bell(self) -> None:
        """If its pipe was deleted, nothing could wake it."""
        if (old := self.bell) and self.resting and not wakeups.has_listener(old.channel):
            with suppress(OSError):
                self.bell, self.resting = wakeups.Listener(old.channel), False
                old.close()

    def bury(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait(1)
        assert self.lifeline
        self.lifeline.close()
        self.pid, self.lifeline = 0, None


class Supervisor:
    def __init__(self, targets: Mapping[str, Callable[[], None]], bells: Mapping[str, str]) -> None:
        """`bells` names those that may rest, each with the channel whose wake-up starts it again."""
        self.children = [
            Child(name, target, wakeups.Listener(bells[name]) if name in bells else None)
            for name, target in targets.items()
        ]
        self.stopping = False

    def run(self, announce: Callable[[], None]) -> None:
        """Returns after a stop signal. `announce` is called as soon as such a signal would be handled."""
        signals, signal_writer = socket.socketpair()
        signal_writer.setblocking(False)
        signal.set_wakeup_fd(signal_writer.fileno())
        for number in (*STOP_SIGNALS, signal.SIGCHLD):
            signal.signal(number, self._on_signal)
        announce()
        connections.close_all()
        gc.freeze()  # Or each child's collector would copy every shared page.
        try:
            while not self.stopping:
                seconds = self._tend()
                bells = {child.bell.pipe: child for child in self.children if child.bell and child.resting}
                for ready in select.select([signals.fileno(), *bells], [], [], seconds)[0]:
                    if ready in bells:
                        bells[ready].resting = False
                    else:
                        signals.recv(4096)
        finally:
            signal.set_wakeup_fd(-1)  # A late SIGCHLD would find its socket closed.
            self._stop()

    def _on_signal(self, number: int, frame: object) -> None:
        self.stopping |= number in STOP_SIGNALS

    def _tend(self) -> float:
        """Restart what died, and wake what was stopped. Returns the seconds until the next look."""
        for child in self.children:
            if child.pid and (ending := os.waitpid(child.pid, os.WNOHANG))[0]:
                child.bury()
                child.resting = bool(child.bell) and ending[1] == 0
                if not child.resting:
                    self._plan_restart(child)
            child.mend_bell()
            if child.pid:
                # A stopped process may hold the database's lock, and then nobody else can notice it.
                child.signal(signal.SIGCONT)
            elif not child.resting and child.start_at <= time.monotonic():
                self._start(child)
        absent = [child for child in self.children if not (child.pid or child.resting)]
        return min([wakeups.SLOW_POLL, *(max(child.start_at - time.monotonic(), 0) for child in absent)])

    def _plan_restart(self, child: Child) -> None:
        logger.warning("The %s process ended, and is being started again.", child.name)
        young = time.monotonic() - child.start_at < STEADY_SECONDS
        child.backoff = min(child.backoff * 2 + 0.05, STEADY_SECONDS) if young else 0
        child.start_at = time.monotonic() + child.backoff
        wakeups.send(wakeups.CLOCK)

    def _start(self, child: Child) -> None:
        child.lifeline, far_end = socket.socketpair()
        child.start_at = time.monotonic()
        child.pid = os.fork()
        if child.pid == 0:
            self._become(child, far_end)
        far_end.close()

    def _become(self, child: Child, lifeline: socket.socket) -> NoReturn:
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            for number in (*STOP_SIGNALS, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            # The kernel sends the group SIGIO when the supervisor's end closes, even after a SIGKILL.
            signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
            for each in self.children:
                if each.lifeline:
                    each.lifeline.close()
                if each.bell:
                    each.bell.close()
            # No signal comes if the supervisor was killed before the lines above.
            if not select.select([lifeline], [], [], 0)[0]:
                child.target()
                os._exit(0)
        except Exception:
            logger.exception("The %s process failed.", child.name)
        finally:
            os._exit(1)

    def _stop(self) -> None:
        running = [child for child in self.children if child.pid]
        for child in running:
            child.signal(signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        for child in running:
            child.wait(deadline - time.monotonic())
            child.bury()

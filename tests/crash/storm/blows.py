"""Finds the processes of one `serve` by what they do, and signals them."""

import random
import signal
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.site import is_alive
from tests.support.waiting import wait_for

# By their heartbeats. Downloads and deliveries are threads of a general worker.
BEATING = ("clock", "watcher", "runner", "downloads", "outbox")
# A sentinel is also its cluster's pusher and monitor.
LIGHT = ("clock", "watcher", "downloads", "outbox", "web", "sentinel", "worker", "keeper")
# Killing one of these costs the assistant the seconds that its runner takes to start.
HEAVY = ("runner", "assistant sentinel", "serve", "tree")
STOPS = [("stop", part) for part in (*LIGHT, *HEAVY)]
# Longer than a lease, so that the others take the victim's work and it wakes up to find it gone.
STALLS = [("stall", part) for part in ("runner", "worker", "clock", "tree")]
STALL_SECONDS = 23


def kills(*parts):
    return [("kill", part) for part in parts]


class Blows:
    def __init__(self, load, seed, **settings):
        self.load, self.site, self.settings = load, load.site, settings
        self.random = random.Random(seed)
        self.dealt = Counter()
        self.frozen = {}  # process: when to let it go on
        self.stop_seconds = []

    def count(self, verb):
        return sum(number for (each, _), number in self.dealt.items() if each == verb)

    def start(self):
        self.site.start(**self.settings)

    def deal(self, verb, part, patience):
        """False if there was no such process within `patience` seconds."""
        if not (victims := self._await(part, patience)):
            return False
        if verb == "term" or (verb == "kill" and part in ("serve", "tree")):
            self._restart(verb, victims)
        elif verb == "kill":
            if not self._send(victims, signal.SIGKILL):
                return False
        elif verb == "stop":
            self._freeze(victims, self.random.uniform(0.2, 2))
        else:  # With `serve`, which would otherwise wake the victim.
            self._freeze([self.site.server, *victims], STALL_SECONDS)
            self.rest(STALL_SECONDS)
        self.dealt[verb, part] += 1
        return True

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while True:
            self.thaw(time.monotonic())
            if time.monotonic() >= deadline:
                return
            time.sleep(0.02)

    def thaw(self, now=float("inf")):
        for process in [each for each, until in self.frozen.items() if until <= now]:
            self._send([process], signal.SIGCONT)
            del self.frozen[process]

    def _freeze(self, victims, seconds):
        self.frozen |= dict.fromkeys(victims, time.monotonic() + seconds)
        self._send(victims, signal.SIGSTOP)

    def _restart(self, verb, victims):
        self.site.port = 0  # The old one may be given to another program.
        self.thaw()
        began = time.monotonic()
        self._send(victims, signal.SIGTERM if verb == "term" else signal.SIGKILL)
        self.site.server.wait(30)
        if verb == "term":
            self.stop_seconds.append(time.monotonic() - began)
        wait_for(lambda: not [each for each in self.site.processes() if _is_forked(each)])
        self.start()

    @staticmethod
    def _send(victims, number):
        sent = 0
        for process in victims:
            with suppress(psutil.NoSuchProcess):  # psutil also refuses a pid that has been reused.
                process.send_signal(number)
                sent += 1
        return sent

    def _await(self, part, patience):
        deadline, marks = time.monotonic() + patience, len(self.load.lines())
        while time.monotonic() < deadline:
            # "call" is the runner, just after a side effect and before its checkpoint.
            if part != "call" or len(self.load.lines()) > marks:
                with suppress(psutil.Error, OSError, sqlite3.OperationalError):
                    if found := self._find("runner" if part == "call" else part):
                        return found if part == "tree" else [self.random.choice(found)]
            self.rest(0.03)
        return []

    def _find(self, part):
        serve, family = self.site.server, self.site.processes()
        self.site.seen = set(family)
        if part in ("serve", "tree"):
            return [serve, *(each for each in family if part == "tree" and each.pid != serve.pid)]
        if part == "keeper":
            return [each for each in family if "keeper.py" in " ".join(each.cmdline())]
        if part in BEATING:
            self.thaw()  # A frozen process may hold a lock that even a reader needs.
            beats = self.site.sql("SELECT pid FROM assistant_heartbeat WHERE role = ?", part)
            return [each for each in family if {"pid": each.pid} in beats]
        found = defaultdict(list)
        for child in filter(is_alive, serve.children()):
            if _holds(child, "/run/queue-assistant"):
                found["assistant sentinel"].append(child)
            elif _holds(child, "/run/queue-"):
                found["sentinel"].append(child)
                found["worker"] += child.children()
            elif _holds(child, "[eventpoll]"):
                found["web"].append(child)
        return found[part]


def _holds(process, name):
    return any(name in str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir())


def _is_forked(process):
    """Keepers and their commands outlive `serve` by design."""
    with suppress(psutil.NoSuchProcess):
        return "serve" in process.cmdline()
    return False

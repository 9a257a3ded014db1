"""Which TCP ports are listening on this machine, and who holds them."""

import errno
import os
import socket
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import psutil
from django.utils.text import Truncator

from assistant import vault, wording
from assistant.errors import Failed
from assistant.models import Heartbeat
from assistant.runtime import heartbeats
from processes import trees
from processes.models import Command, Launch

HIDDEN = "a process that this user may not see"


@dataclass
class Listener:
    port: int
    addresses: list[str] = field(default_factory=list)
    pid: int | None = None  # None if the system does not say
    line: str = ""
    user: str = ""
    command: Command | None = None  # the background command whose tree holds it
    owner: str = ""  # which part of Nightdesk's work holds it, if any does

    @property
    def holder(self) -> str:
        if self.pid is None:
            return HIDDEN
        process = f"`{Truncator(self.line).chars(160)}` (pid {self.pid})"
        return f"the background command “{self.command}”, {process}" if self.command else process


def _listening(connections: Iterable[Any]) -> list[Any]:
    return [each for each in connections if each.status == psutil.CONN_LISTEN]


def sockets() -> Iterator[tuple[int, str, int | None]]:
    try:
        for each in _listening(psutil.net_connections("tcp")):
            yield each.laddr.port, each.laddr.ip, each.pid
    except psutil.AccessDenied:  # macOS lists the whole machine's only for root.
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                for each in _listening(process.net_connections("tcp")):
                    yield each.laddr.port, each.laddr.ip, process.pid


def listeners(only: int | None = None) -> list[Listener]:
    addresses = defaultdict(set)
    for port, address, pid in sockets():
        if only in (None, port):
            addresses[port, pid].add(address)
    found = [Listener(port, sorted(each), pid) for (port, pid), each in addresses.items()]
    ours, redact = _ours() if found else {}, vault.redactor()
    for listener in found:
        if listener.pid:
            listener.owner, listener.command = ours.get(listener.pid, ("", None))
            with suppress(psutil.Error):
                process = psutil.Process(listener.pid)
                listener.line, listener.user = trees.line_of(process, redact), process.username()
    return sorted(found, key=lambda listener: (listener.port, listener.pid or 0))


def _ours() -> dict[int, tuple[str, Command | None]]:
    """The pids of `serve` and of every launch, each with its owner."""
    ours: dict[int, tuple[str, Command | None]] = {}
    for beat in Heartbeat.objects.filter(role=heartbeats.CLOCK):
        with suppress(psutil.Error):
            if (clock := heartbeats.process_of(beat)) and (serve := clock.parent()):
                ours |= {each.pid: ("Nightdesk", None) for each in (serve, *serve.children(True))}
    for launch in Launch.objects.open().select_related("command"):
        owner = str(launch.command or (f"Run {launch.run_id}" if launch.run_id else launch))
        ours |= {each.pid: (owner, launch.command) for each in trees.members(launch)}
    return ours


def held_by(processes: Iterable[psutil.Process]) -> dict[int, list[str]]:
    """The ports on which these processes listen, each with its addresses."""
    addresses = defaultdict(set)
    for process in processes:
        with suppress(psutil.Error):
            for each in _listening(process.net_connections("tcp")):
                addresses[each.laddr.port].add(each.laddr.ip)
    return {port: sorted(addresses[port]) for port in sorted(addresses)}


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def caveat(found: list[Listener]) -> str:
    """What the list cannot show to this user."""
    if sys.platform != "linux" and os.geteuid() != 0:
        return "Without root, this system lists only the ports of your own processes."
    if hidden := sum(listener.pid is None for listener in found):
        why = "Only root can name" if os.geteuid() else "The system does not name"
        return f"{why} the holder of {wording.counted(hidden, 'port')}."
    return ""


def holder_of(port: int) -> str:
    """Who holds a port, in words. Empty if it is free."""
    if found := listeners(port):
        return found[0].holder
    # The list leaves out what is bound but not yet listening and, on some systems, other users' sockets.
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("", port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return "a socket that the system does not list as listening"
    return ""


def require_free(port: int) -> None:
    if holder := holder_of(port):
        raise Failed(f"Port {port} is held by {holder}. Stop it or choose another port.")

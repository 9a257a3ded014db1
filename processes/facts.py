"""Four separate facts about a background command, as they stand now. None is inferred from another."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import psutil
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from assistant import vault, wording
from assistant.runtime import membership
from processes import output, ports, probes, trees
from processes.models import Command, Launch

SAMPLE_SECONDS = 1.0
# Of each launch's tree: when it was sampled, its processor seconds then, and the percentage.
_samples: dict[int, tuple[float, float, float]] = {}


@dataclass
class Fact:
    state: str
    tone: str  # plain, accent, good, warn or bad
    detail: str = ""
    at: datetime | None = None
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def symbol(self) -> str:
        return {"good": "check", "bad": "alert", "warn": "alert", "accent": "spinner"}.get(self.tone, "dot")


def gather(command: Command) -> dict[str, Fact]:
    launch = command.launch
    if launch and command.is_elsewhere:
        return {"output": _output(launch), **_reported(command, launch), "service": _service(command)}
    members = trees.members(launch) if launch and launch.is_open else []
    return {
        "output": _output(launch),
        "process": _process(command, members),
        "port": _port(command, members),
        "service": _service(command),
    }


def _reported(command: Command, launch: Launch) -> dict[str, Fact]:
    """The process and port of a command on another machine, as that machine's watcher has recorded them."""
    source = f"the machine {command.machine}"
    if launch.is_open and (quiet := membership.silent().filter(name=command.machine).first()):
        unknown = Fact("unknown", "warn", f"Nothing is heard from {source}.", quiet.seen_at)
        return {"process": unknown, "port": unknown}
    port = Fact("not seen", "plain", f"It is seen to listen on no port of {source}.")
    if launch.status == Launch.Status.QUEUED:
        return {"process": Fact("not started", "plain", f"It is waiting for {source}."), "port": port}
    if not launch.is_open:
        return {"process": Fact("gone", "plain", f"It has ended on {source}."), "port": port}
    if held := command.seen_ports:
        detail = f"It holds {', '.join(map(str, held))} on {source}."
        port = Fact("listening", "good", detail, data={"listening": held})
    return {"process": Fact("alive", "good", f"As reported by {source}: pid {launch.pid}."), "port": port}


def _output(launch: Launch | None) -> Fact:
    summary = output.summary(launch) if launch else output.Summary()
    data = {"size": summary.size, "cut": summary.cut}
    if not (launch and summary.size):
        return Fact("empty", "plain", "It has printed nothing.", data=data)
    tone = "good" if launch.is_open else "plain"
    return Fact("written", tone, f"{filesizeformat(summary.size)}.", summary.written_at, data)


def _process(command: Command, members: list[psutil.Process]) -> Fact:
    launch, seconds, redact = command.launch, 0.0, vault.redactor()
    tree: list[dict[str, Any]] = []
    depths: dict[int, int] = {}
    for process in members:
        with suppress(psutil.Error), process.oneshot():
            depth = depths[process.pid] = depths.get(process.ppid(), -1) + 1
            line, memory = trees.line_of(process, redact), process.memory_info().rss
            tree.append({"pid": process.pid, "depth": depth, "memory": memory, "command": line})
            seconds += sum(process.cpu_times()[:4])  # with the children that it has collected
    if not (tree and launch and launch.started_at):
        if command.status == Command.Status.QUEUED:
            return Fact("not started", "plain", "It is waiting for a worker.")
        return Fact("gone", "plain", "None of its processes is running.")
    uptime = timezone.now() - launch.started_at
    memory = sum(member["memory"] for member in tree)
    cpu = _cpu_percent(command.pk, seconds, uptime.total_seconds())
    count = "1 process" if len(tree) == 1 else f"{len(tree)} processes"
    detail = f"{count}, {cpu:.0f}% CPU, {filesizeformat(memory)}. Up {wording.duration(uptime)}."
    data = {"tree": tree, "cpu_percent": round(cpu, 1), "memory": memory, "uptime": uptime.total_seconds()}
    if command.status == Command.Status.STOPPING:
        return Fact("ending", "accent", detail, data=data)
    return Fact("alive", "good", detail, data=data)


def _cpu_percent(key: int, seconds: float, uptime: float) -> float:
    """Since the last look. With no recent one it is the average since the start, as in `ps`."""
    now = time.monotonic()
    then, before, percent = _samples.get(key, (0.0, 0.0, 0.0))
    if not then or now - then > min(uptime, 60):
        percent = 100 * seconds / max(uptime, SAMPLE_SECONDS)
    elif now - then >= SAMPLE_SECONDS:
        percent = 100 * max(seconds - before, 0) / (now - then)
    else:
        return percent
    _samples[key] = now, seconds, percent
    return percent


def _port(command: Command, members: list[psutil.Process]) -> Fact:
    held = ports.held_by(members)
    data = {"listening": list(held)}
    where = ", ".join(ports.address(each, port) for port, addresses in held.items() for each in addresses)
    if held and command.port in (None, *held):
        return Fact("listening", "good", f"It holds {where}.", data=data)
    wanted = [command.port] if command.port else [] if members else command.seen_ports
    if not wanted:
        return Fact("none", "plain", "It listens on no port.", data=data)
    for port in wanted:
        if holder := ports.holder_of(port):
            tone = "bad" if members else "warn"
            return Fact("held by another", tone, f"Port {port} is held by {holder}.", data=data)
    if not members:
        return Fact("free", "plain", " ".join(f"Port {port} is free." for port in wanted), data=data)
    tone = {"starting": "accent", "running": "bad"}.get(command.status, "plain")
    instead = f" It holds {where} instead." if held else ""
    return Fact("not listening", tone, f"Nothing listens on port {command.port}.{instead}", data=data)


def _service(command: Command) -> Fact:
    if not command.has_probe:
        return Fact("no probe", "plain", "It has no health URL or command.")
    if command.status not in Command.ALIVE:
        return Fact("not probed", "plain", "It is probed while it runs.")
    if command.healthy is None or not command.probed_at:
        return Fact("waiting", "accent", command.health_detail or "It has not been probed yet.")
    if timezone.now() - command.probed_at > 3 * probes.EVERY:
        return Fact("unknown", "warn", f"No recent probe. {command.health_detail}", command.probed_at)
    state, tone = ("healthy", "good") if command.healthy else ("failing", "bad")
    return Fact(state, tone, command.health_detail, command.probed_at)

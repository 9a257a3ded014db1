"""Asks a background command's service whether it is well."""

import ipaddress
from contextlib import closing, suppress
from datetime import timedelta
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote, urlsplit

from django.utils import timezone

from assistant import vault
from assistant.errors import Failed
from assistant.runtime import wakeups
from processes import definitions, launches, output, ports, trees
from processes.models import Command, Launch

TIMEOUT_SECONDS = 5
EVERY = timedelta(seconds=10)
# While it is young and not yet healthy, somebody is likely to be waiting.
EVERY_AT_FIRST = timedelta(seconds=0.9)
YOUNG = timedelta(minutes=1)


def is_possible(command: Command) -> bool:
    return command.has_probe and command.status in Command.ALIVE and not command.is_elsewhere


def is_due(command: Command) -> bool:
    if not (is_possible(command) and (launch := command.launch)):
        return False
    now = timezone.now()
    eager = not command.healthy and launch.started_at and now - launch.started_at < YOUNG
    return not command.probed_at or abs(now - command.probed_at) >= (EVERY_AT_FIRST if eager else EVERY)


def check(command: Command) -> None:
    """Probe now, and record the answer unless the command has moved on meanwhile."""
    if not (launch := command.launch):
        return
    if doubt := _doubt(command, launch):
        healthy, detail = (None if command.status == Command.Status.STARTING else False), doubt
    else:
        healthy, detail = _fetch(command.health_url) if command.health_url else _execute(command)
    same = Command.objects.filter(pk=command.pk, launch=launch, status__in=Command.ALIVE)
    same.update(healthy=healthy, health_detail=vault.redact(detail), probed_at=timezone.now())
    wakeups.after_commit(wakeups.PAGES)


def _doubt(command: Command, launch: Launch) -> str:
    """Why an answer would not be this command's own."""
    if not (port := command.port or _local_port(command.health_url)):
        return ""
    members = trees.members(launch)
    if port not in ports.held_by(members):
        return f"Not asked, since this command is not listening on port {port}."
    # Another program can listen on the same port at another address. That search is slow, so it is
    # made only before the service turns healthy.
    for listener in [] if command.healthy else ports.listeners(port):
        if listener.command != command:
            return f"Not asked, since port {port} is also held by {listener.holder}."
    return ""


def _local_port(url: str) -> int | None:
    parts = urlsplit(url)
    is_local = parts.hostname == "localhost"
    with suppress(ValueError):
        address = ipaddress.ip_address(parts.hostname or "")
        is_local = address.is_loopback or address.is_unspecified
    return (parts.port or {"http": 80, "https": 443}[parts.scheme]) if is_local else None


def _fetch(url: str) -> tuple[bool, str]:
    """With no proxy and no following of redirects, either of which would let another server answer."""
    parts = urlsplit(url)
    kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe="%/?&=:;,+@")
    try:
        with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("GET", target, headers={"User-Agent": "Nightdesk"})
            with connection.getresponse() as response:
                return 200 <= response.status < 400, f"It answered {response.status} {response.reason[:60]}."
    except TimeoutError:
        return False, f"It gave no answer in {TIMEOUT_SECONDS} s."
    except (OSError, ValueError) as error:
        return False, f"It gave no answer: {getattr(error, 'strerror', None) or error}."
    except HTTPException:
        return False, "Its answer was not HTTP."


def _execute(command: Command) -> tuple[bool, str]:
    try:
        environment = command.place()
    except Failed as error:
        return False, str(error)
    probe = launches.start(
        definitions.shell(command.health_command),
        workdir=command.workdir,
        env=command.env,
        secrets=command.secrets,
        environment=environment,
        timeout=TIMEOUT_SECONDS,
        dies_with_parent=True,
        grace=0,
        output_cap=definitions.SMALLEST_CAP,
    )
    launches.wait(probe)
    detail = f"{probe.error or 'It exited with status 0.'} {output.tail(probe, 200)}".strip()
    probe.delete()
    return probe.status == Launch.Status.SUCCEEDED, detail

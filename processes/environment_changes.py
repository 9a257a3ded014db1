"""Adding, changing, disabling and deleting environments."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction

from assistant import wording
from assistant.errors import Failed
from assistant.runtime import wakeups
from processes import background, keeper, launches, sandbox
from processes.models import Command, Environment, Launch

Kind = Environment.Kind

# The fields that mean nothing for each kind.
UNUSED: dict[str, tuple[str, ...]] = {
    Kind.SANDBOX: ("root",),
    Kind.PROOT: ("read_only_folders", "network"),
    Kind.HOST: ("root", "folders", "read_only_folders", "network"),
}
AT_NEXT_START = "Commands that are running keep the old settings until they are restarted."
# Beyond a command's own grace time.
STOP_SECONDS = 10


@dataclass(frozen=True)
class Held:
    """Something that is running in an environment."""

    name: str
    details: str
    url: str


def named(name: str) -> Environment:
    if environment := Environment.objects.filter(name__iexact=" ".join(name.split())).first():
        return environment
    raise ValidationError(f"There is no environment named “{name}”. See `nightdesk environment list`.")


def clean_kind(kind: str) -> str:
    if (word := kind.strip().lower()) not in Kind.values:
        raise ValidationError(f"“{kind}” is not a kind of environment. Use one of: {', '.join(Kind.values)}.")
    return word


@transaction.atomic
def save(environment: Environment, *, relative_to: Path | None = None) -> None:
    environment.name = " ".join(environment.name.split())
    environment.kind = kind = clean_kind(environment.kind)
    if not environment.name.isprintable():
        raise ValidationError({"name": "A name cannot hold control characters."})
    for field in UNUSED[kind]:
        if field != "network" and getattr(environment, field):
            raise ValidationError({field: f"A {kind} environment has no use for this. Choose another kind."})
    if kind != Kind.SANDBOX:
        environment.network = True  # Only a sandbox can take it away.
    if kind == Kind.PROOT:
        if not environment.root.strip():
            raise ValidationError({"root": "PRoot needs the folder that is to be its root."})
        environment.root = _folder(environment.root, "root", relative_to)
    for field in ("folders", "read_only_folders"):
        typed = filter(str.strip, getattr(environment, field))
        folders = list(dict.fromkeys(_folder(text, field, relative_to) for text in typed))
        for folder in folders:
            if kind == Kind.SANDBOX and sandbox.is_private(Path(folder).resolve()):
                raise ValidationError({field: f"{folder} is private, and no sandbox may see it."})
        setattr(environment, field, folders)
    if both := set(environment.folders) & set(environment.read_only_folders):
        raise ValidationError(f"{min(both)} cannot be both writable and read-only.")
    environment.full_clean()
    environment.save()
    wakeups.after_commit(wakeups.PAGES)


def _folder(text: str, field: str, relative_to: Path | None) -> str:
    try:
        path = (relative_to or Path()) / Path(text.strip()).expanduser()
        if not path.is_absolute():
            raise ValidationError({field: f"Give the whole path of “{path}”, starting with / or ~."})
        if path.is_dir():
            return os.path.normpath(path)
    except (OSError, RuntimeError):  # Not ours to open, or the home of a user who does not exist.
        pass
    raise ValidationError({field: f"There is no folder {text.strip()} that you can open."})


def _commands(environment: Environment) -> list[Command]:
    commands = Command.objects.active().filter(environment=environment)
    return [command for command in commands if background.observe(command).is_active]


def _others(environment: Environment) -> list[Launch]:
    """Launches of tasks and health probes."""
    found = Launch.objects.open().filter(environment=environment, command=None)
    return [launch for launch in found if launches.observe(launch).is_open]


def held_by(environment: Environment) -> list[Held]:
    held = [
        Held(command.name, _details(command.status, command.pid, command.ports), command.get_absolute_url())
        for command in _commands(environment)
    ]
    return held + [
        Held(str(launch.run), _details(launch.status, launch.pid, []), launch.run.get_absolute_url())
        for launch in _others(environment)
        if launch.run
    ]


def _details(status: str, pid: int | None, ports: list[int]) -> str:
    return ", ".join([status, *([f"pid {pid}"] if pid else []), *(f"port {port}" for port in ports)])


def enable(environment: Environment) -> str:
    _switch(environment, True)
    return f"“{environment}” is enabled."


def disable(environment: Environment) -> str:
    return f"“{environment}” is disabled. {_empty(environment)}".strip()


def delete(environment: Environment) -> str:
    proof = _empty(environment)
    environment.delete()
    wakeups.after_commit(wakeups.PAGES)
    return f"“{environment}” is deleted, and no folder was removed. {proof}".strip()


def _switch(environment: Environment, enabled: bool) -> None:
    environment.enabled = enabled
    environment.save(update_fields=["enabled"])
    wakeups.after_commit(wakeups.PAGES)


def _empty(environment: Environment) -> str:
    """Disable it, stop all that runs there, and say what was verified."""
    _switch(environment, False)  # First, so that nothing starts or restarts meanwhile.
    commands, others = _commands(environment), _others(environment)
    for command in commands:
        background.stop(command)
    for launch in others:
        launches.stop(launch)
    deadline = time.monotonic() + max((each.grace for each in (*commands, *others)), default=0) + STOP_SECONDS
    while (_commands(environment) or _others(environment)) and time.monotonic() < deadline:
        time.sleep(keeper.GLANCE_SECONDS)
    faults = [
        f"“{command}” is {command.status}. {command.detail}".strip()
        for command in map(background.observe, commands)
        if command.status != Command.Status.STOPPED
    ]
    faults += [f"{launch.run or launch} is still {launch.status}." for launch in _others(environment)]
    if faults:
        raise Failed(f"“{environment}” is disabled, but its stop could not be verified. {' '.join(faults)}")
    if not commands and not others:
        return ""
    free = sorted(
        {port for command in commands if command.launch and command.launch.pid for port in command.ports}
    )
    stopped = wording.counted(len(commands) + len(others), "command")
    return " ".join([f"Stopped {stopped}.", *(f"Port {port} was seen free." for port in free)])

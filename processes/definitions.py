"""Checks and tidies the settings of a background command, however they were entered."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from assistant import vault
from processes.models import Command, Environment

# A search and a download read the whole file.
SMALLEST_CAP, LARGEST_CAP = 10_000, 200_000_000
LONGEST_GRACE = 600
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def shell(line: str) -> list[str]:
    return ["/bin/sh", "-c", line.replace("\r\n", "\n").strip()]


def megabytes(amount: float) -> int:
    if not SMALLEST_CAP <= amount * 1e6 <= LARGEST_CAP:
        raise ValidationError(
            {"output_cap": f"It is from {SMALLEST_CAP / 1e6:g} to {LARGEST_CAP / 1e6:g} MB."}
        )
    return round(amount * 1e6)


def variables(pairs: Iterable[str]) -> dict[str, str]:
    """Reads KEY=VALUE pairs."""
    env = {}
    for pair in pairs:
        key, equals, value = pair.strip().removeprefix("export ").partition("=")
        if not equals or not VARIABLE.fullmatch(key.strip()):
            raise ValidationError({"env": f"“{vault.redact(pair)}” is not of the form KEY=VALUE."})
        env[key.strip()] = value
    return env


def web_address(text: str) -> str:
    """One that is stored in the clear and fetched from the host, for a probe or a check."""
    url = text if "://" in text else f"http://{text}"
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username is not None:
            raise ValidationError("It cannot hold a password. Use a command with a secret instead.")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.split() == [url]:
            return url
    raise ValidationError(f"“{text}” is not a web address, such as http://localhost:8000/health.")


def clean(command: Command) -> None:
    # In this order, since the later ones rely on the earlier.
    cleaners = {
        "name": _name,
        "workdir": _workdir,
        "env": _env,
        "argv": _argv,
        "secrets": _secrets,
        "port": _port,
        "health_url": _health_url,
        "health_command": _health_command,
        "grace": _grace,
    }
    for field, cleaner in cleaners.items():
        try:
            setattr(command, field, cleaner(command))
        except ValidationError as error:
            raise ValidationError({"command" if field == "argv" else field: error}) from error
    command.started_by = vault.redact(command.started_by)[:300]
    command.clean_fields()


def _name(command: Command) -> str:
    name = " ".join(command.name.split())
    if not (0 < len(name) <= 64 and name.isprintable()):
        raise ValidationError("Give it a name of up to 64 characters, such as docs-preview.")
    if Command.objects.filter(name__iexact=name).exclude(pk=command.pk).exists():
        raise ValidationError(f"There is already a background command named “{name}”.")
    return name


def _workdir(command: Command) -> str:
    if command.is_elsewhere and (typed := command.workdir.strip() or "~").startswith(("/", "~")):
        return typed  # Its launch says so if there is no such folder.
    folder = Path(os.path.expanduser(command.workdir.strip() or "~"))  # noqa: PTH111 (It never raises.)
    if not folder.is_absolute():
        raise ValidationError(f"Give the whole path of “{folder}”, starting with / or ~.")
    if not os.access(f"{folder}/", os.X_OK):
        raise ValidationError(f"The folder {folder} does not exist, or you may not open it.")
    return str(folder.resolve())


def _without_secrets(*texts: str) -> None:
    redact = vault.redactor()
    for text in texts:
        if "\0" in text:
            raise ValidationError("It holds a NUL character, which no command can be given.")
        if redact(text) != text:
            raise ValidationError(
                f"“{redact(text)[:200]}” holds the value of a secret, which would be stored in the clear. "
                "Give the command that secret by name, and read it as a variable."
            )


def _env(command: Command) -> dict[str, str]:
    _without_secrets(*command.env.values())
    return dict(command.env)


def _argv(command: Command) -> list[str]:
    argv = list(command.argv)
    if not argv or not command.line.strip("' "):
        raise ValidationError("Say what to run, such as python -m http.server.")
    _without_secrets(*argv)
    if command.is_elsewhere:
        return shell(argv[0]) if len(argv) == 1 else argv
    program = str(Path(command.workdir, argv[0])) if "/" in argv[0] else argv[0]
    folders = [str(Path(command.workdir, each)) for each in command.env["PATH"].split(os.pathsep)]
    if shutil.which(program, path=os.pathsep.join(folders)):
        return argv
    if len(argv) == 1 and re.search(r"[\s;|&<>$]", argv[0]):
        return shell(argv[0])  # a whole line in one pair of quotes
    if command.environment_fields.get("kind") == Environment.Kind.PROOT:
        return argv  # Its programs are not this machine's.
    where = "is not an executable file" if "/" in argv[0] else "is not a program on the PATH"
    raise ValidationError(f"“{argv[0]}” {where}.")


def _secrets(command: Command) -> list[str]:
    names = set()
    for name in command.secrets:
        if not (secret := vault.find(name)):
            raise ValidationError(f"There is no secret named “{name}”. Store it first.")
        names.add(secret.name)
    return sorted(names)


def _port(command: Command) -> int | None:
    if command.port is not None:
        if not 0 < command.port < 65536:
            raise ValidationError("A port is a number from 1 to 65535.")
        fields = command.environment_fields
        if fields.get("kind") == Environment.Kind.SANDBOX and not fields["network"]:
            raise ValidationError("Its sandbox has no network, so nothing could reach that port.")
    return command.port


def _health_url(command: Command) -> str:
    url = command.health_url.strip()
    if not url:
        return ""
    _without_secrets(url)
    if url.startswith("/"):
        if not command.port:
            raise ValidationError("A path alone needs a port. Give the port, or the whole address.")
        url = f"localhost:{command.port}{url}"
    return web_address(url)


def _health_command(command: Command) -> str:
    line = command.health_command.strip()
    if line and command.health_url:
        raise ValidationError("Give a health URL or a health command, not both.")
    _without_secrets(line)
    return line


def _grace(command: Command) -> float:
    if not 0 <= command.grace <= LONGEST_GRACE:
        raise ValidationError(f"It is from 0 to {LONGEST_GRACE} seconds.")
    return command.grace

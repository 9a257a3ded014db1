"""Service definitions under which background commands outlive a restart of Nightdesk."""

import os
import plistlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.conf import settings

LABEL = "nightdesk"
# A service starts with almost no variables, and these decide what commands and connections find.
INHERITED = ("PATH", "LANG", "DATABASE_URL", "SSL_CERT_FILE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")

SYSTEMD = """\
[Unit]
Description=Nightdesk
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{variables}
Restart=always
RestartSec=3
TimeoutStopSec=15
# Nightdesk ends its own workers. Background commands are meant to outlive it.
KillMode=process
# One command that runs out of memory must not stop the rest.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


def command_line(options: Sequence[str]) -> list[str]:
    # With -P, a folder named "assistant" in the working directory cannot take Nightdesk's place.
    return [sys.executable, "-P", "-m", "assistant", "serve", *options]


def variables() -> dict[str, str]:
    found = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in INHERITED or name.startswith("NIGHTDESK_")
    }
    found |= {"NIGHTDESK_HOME": str(settings.DATA_DIR), "TZ": settings.SHELL_TZ}
    return {name: value for name, value in sorted(found.items()) if value}


def is_private(name: str) -> bool:
    return name.upper() in ("DATABASE_URL", "HTTP_PROXY", "HTTPS_PROXY") or "KEY" in name


def _systemd(command: Sequence[str], env: dict[str, str]) -> str:
    program, *arguments = map(_quoted, command)
    return SYSTEMD.format(
        command=" ".join([program, *(each.replace("$", "$$") for each in arguments)]),
        variables="\n".join(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items()),
    )


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "%": "%%"}
    escaped = word.translate(str.maketrans(escapes))
    return f'"{escaped}"' if escaped != word or any(c.isspace() or c in "';" for c in word) else word


def _launchd(command: Sequence[str], env: dict[str, str]) -> str:
    log = str(settings.DATA_DIR / "serve.log")
    job = {
        "Label": LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": True,
        "AbandonProcessGroup": True,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(job, sort_keys=False).decode()


@dataclass(frozen=True)
class Kind:
    render: Callable[[Sequence[str], dict[str, str]], str]
    folder: str
    name: str
    steps: tuple[str, ...]

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.name}"


KINDS = {
    "systemd": Kind(
        _systemd,
        "~/.config/systemd/user",
        f"{LABEL}.service",
        (
            "systemctl --user daemon-reload",
            f"systemctl --user enable --now {LABEL}",
            "loginctl enable-linger",
        ),
    ),
    "launchd": Kind(
        _launchd,
        "~/Library/LaunchAgents",
        f"{LABEL}.plist",
        (f"launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{LABEL}.plist",),
    ),
}

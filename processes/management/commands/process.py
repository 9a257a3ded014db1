import codecs
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from assistant import vault
from assistant.errors import Failed
from assistant.management import base, terminal
from assistant.runtime import heartbeats, machines
from processes import background, definitions, facts, models, output, probes
from processes.models.launches import GRACE_SECONDS, OUTPUT_CAP

Status = models.Command.Status

LAUNCH_SECONDS = 30
LISTEN_SECONDS = 10
# Most mistakes in a command line end it within this time.
SETTLE_SECONDS = 0.4
FOLLOW_SECONDS = 0.2


def describe(command: models.Command) -> dict[str, Any]:
    launch = command.launch
    return {
        "name": command.name,
        "status": command.status,
        "detail": command.detail,
        "command": vault.redact(command.line),
        "pid": command.pid,
        "port": command.port,
        "exit_code": launch.exit_code if launch else None,
        "machine": command.machine,
        "workdir": command.workdir,
        "environment": command.environment_name,
        "secrets": command.secrets,
        "started_by": command.started_by,
        "started_at": launch.started_at if launch else None,
        "ended_at": launch.ended_at if launch else None,
        "restarts": command.restarts,
        "max_restarts": command.max_restarts,
        "autostart": command.autostart,
        "log_path": command.log_path,
        "facts": {
            name: {"state": fact.state, "detail": fact.detail, "at": fact.at, **fact.data}
            for name, fact in facts.gather(command).items()
        },
    }


def _environment(name: str) -> models.Environment | None:
    found = models.Environment.objects.filter(name__iexact=name.strip()).first()
    if found or name.strip().lower() in ("", "host"):
        return found
    raise ValidationError(f"There is no environment named “{name}”. See `nightdesk environment list`.")


class Command(base.Command):
    help = "Start, watch and stop background commands, such as servers."
    example = "nightdesk process start docs --port 8000 --health-url / -- python -m http.server 8000"
    sample = "docs"
    takes_command_line = "start"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.subcommand(self.do_start, self.example).add_argument
        add("name")
        add("--port", type=int, help="the port that it will listen on, which must be free")
        add("--health-url", default="", metavar="URL", help="an address, or a path on its port")
        add("--health-command", default="", metavar="LINE", help="exits with 0 while it is healthy")
        add("--workdir", default="", metavar="DIR", help="default: this folder")
        add("--machine", default="", metavar="NAME", help="of several; default: this one")
        add("--environment", default="", metavar="NAME", help="default: the host")
        add("--env", action="append", default=[], metavar="KEY=VALUE", help="repeatable")
        add("--secret", action="append", default=[], metavar="NAME", help="given as a variable; repeatable")
        add("--max-restarts", type=int, default=0, metavar="N", help="in a row, after failures; default: 0")
        add("--autostart", action="store_true", help="start it whenever Nightdesk starts")
        add("--grace", type=float, default=GRACE_SECONDS, metavar="SECONDS", help="before a stop kills it")
        add("--output-cap", type=float, default=OUTPUT_CAP / 1e6, metavar="MB", help="default: %(default)g")
        # Not required, since what follows "--" is taken away before the parser sees it.
        add(
            "command", nargs="+", default=[], metavar="COMMAND", help="what to run, after --"
        ).required = False
        self.subcommand(self.do_list)
        for handler in (self.do_show, self.do_stop, self.do_restart, self.do_remove):
            self.subcommand(handler).add_argument("name")
        add = self.subcommand(self.do_logs).add_argument
        add("name")
        add("-f", "--follow", action="store_true", help="go on printing until it ends")
        add("-n", "--lines", type=base.positive, metavar="N", help="only the last N lines")

    def do_start(self, name: str, command: list[str], **options: Any) -> None:
        """Start a command with this terminal's PATH and folder, and wait for the launch."""
        is_here = machines.is_here(machines.choose(options["machine"]))
        workdir = options.pop("workdir").strip() or ("." if is_here else "~")
        started = background.start(
            name,
            self.after_dashes or command,
            workdir=workdir if workdir.startswith("~") else str(Path(workdir).absolute()),
            env=definitions.variables(options.pop("env")),
            secrets=options.pop("secret"),
            environment=_environment(options.pop("environment")),
            output_cap=definitions.megabytes(options.pop("output_cap")),
            started_by="You, in a terminal",
            **options,
        )
        self._await_launch(started)

    def do_list(self) -> None:
        """List them, each as it is now."""
        rows = [describe(command) for command in background.observe_all()]
        for row in [] if self.json else rows:
            row["port"] = row["facts"]["port"].get("listening")
            row["service"] = row["facts"]["service"]["state"]
        self.emit(rows, columns=["name", "status", "pid", "port", "service", "command"])

    def do_show(self, name: str) -> None:
        """Show one, with its output, process, port and service as they are now."""
        self._show(background.observe(background.named(name)))

    def do_logs(self, name: str, follow: bool, lines: int | None) -> None:
        """Print the output of its latest launch."""
        command = background.observe(background.named(name))
        if self.json:
            if follow:
                raise ValidationError("--follow never ends, so it cannot give one JSON value.")
            self.emit(describe(command) | {"output": _last(output.tail(command.launch, size=None), lines)})
            return
        launch, position = command.launch, 0
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while launch:
            goes_on = follow and background.observe(command).is_active
            data, position = output.since(launch, position)
            self._print_output(_last(decoder.decode(data), lines))
            if not goes_on:
                return
            if command.launch != launch:
                launch, position = command.launch, 0
            lines = None
            time.sleep(FOLLOW_SECONDS)

    def do_stop(self, name: str) -> None:
        """Stop its whole tree, and wait until that is gone and its ports are seen free."""
        command = background.named(name)
        if not background.stop(command):
            self.emit(describe(command), f"“{command}” was not running: {command.status}. {command.detail}")
            return
        self._await_stop(command)
        self.emit(describe(command), f"Stopped “{command}”. {command.detail}")

    def do_restart(self, name: str) -> None:
        """Stop it if it runs, and start it again with the same settings."""
        command = background.named(name)
        background.restart(command)
        self._await_stop(command)
        self._await_launch(command)

    def do_remove(self, name: str) -> None:
        """Forget one that is not running, and delete its output."""
        command = background.named(name)
        background.remove(command)
        self.emit({"name": command.name}, f"Removed “{command}”.")

    def _await_stop(self, command: models.Command) -> None:
        if background.wait(command).status == Status.STOPPING:
            raise Failed(f"“{command}” has not ended yet. See `nightdesk process show` for what is left.")
        if command.status == Status.FAILED:
            raise Failed(f"“{command}” failed. {command.detail}")

    def _await_launch(self, command: models.Command) -> None:
        if heartbeats.ESSENTIAL[heartbeats.GENERAL_CLUSTER] in heartbeats.missing():
            self.warn_if_unserved()
        elif background.wait(command, Status.QUEUED, seconds=LAUNCH_SECONDS).status == Status.QUEUED:
            self.note("No worker has taken it yet. It stays queued.")
        elif command.status == Status.RUNNING and not command.port:
            background.wait(command, Status.RUNNING, seconds=SETTLE_SECONDS)
        else:
            background.wait(command, Status.STARTING, seconds=LISTEN_SECONDS)
        self._show(command)
        if command.launch and command.is_troubled:
            last_words = output.tail(command.launch, background.NOTICE_OUTPUT)
            raise Failed(f"“{command}” did not stay up. {command.detail}\n{last_words}".strip())

    def _show(self, command: models.Command) -> None:
        if probes.is_possible(command):
            probes.check(command)
            command.refresh_from_db()
        row = describe(command)
        if not self.json:
            row |= {"restarts": row["restarts"] or None, "max_restarts": row["max_restarts"] or None}
            for name, fact in row.pop("facts").items():
                row[name] = f"{fact['state']}: {fact['detail']}"
        self.emit(row)

    def _print_output(self, text: str) -> None:
        text = vault.redact(output.with_colours_only(text))
        # Colours are the only control that stored text gets over a terminal.
        colours = output.COLOUR.findall(text) if sys.stdout.isatty() else []
        for number, part in enumerate(output.COLOUR.split(text)):
            self.stdout.write(terminal.harmless(part) + "".join(colours[number : number + 1]), ending="")
        self.stdout.write("\x1b[0m" if colours else "", ending="")
        self.stdout.flush()


def _last(text: str, lines: int | None) -> str:
    return "".join(text.splitlines(keepends=True)[-lines:]) if lines else text

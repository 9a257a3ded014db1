import sys
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from assistant import wording
from assistant.errors import Failed
from assistant.management import base
from processes import environment_changes as changes
from processes import environments
from processes.models import Environment


def describe(environment: Environment) -> dict[str, Any]:
    return {
        "name": environment.name,
        "kind": environment.kind,
        "enabled": environment.enabled,
        "network": environment.network,
        "root": environment.root,
        "folders": environment.folders,
        "read_only_folders": environment.read_only_folders,
        "commands": [held.name for held in changes.held_by(environment)] if environment.pk else [],
        "trust": environment.trust,
        "problem": environments.problem(environment),
    }


class Command(base.Command):
    help = "Manage environments: where commands run, and what they can see from there."
    example = "nightdesk environment add site --folder ~/site --network"
    sample = "site"

    def add_arguments(self, parser: ArgumentParser) -> None:
        for each in (self.subcommand(self.do_add, self.example), self.subcommand(self.do_edit)):
            each.add_argument("name")
            each.add_argument("--kind", help="sandbox (the default); or proot or host, which are full trust")
            for flag, field, what in (
                ("--folder", "folders", "writable"),
                ("--read-only", "read_only_folders", "read-only"),
            ):
                each.add_argument(
                    flag, dest=field, action="append", metavar="DIR", help=f"a {what} folder; may be repeated"
                )
            each.add_argument(
                "--network", action=BooleanOptionalAction, help="all of the network, this machine included"
            )
            each.add_argument("--root", metavar="DIR", help="for proot: the folder that becomes /")
        self.subcommand(self.do_list)
        for handler in (self.do_show, self.do_enable):
            self.subcommand(handler).add_argument("name")
        for closer in (self.do_disable, self.do_delete):
            each = self.subcommand(closer)
            each.add_argument("name")
            each.add_argument("--yes", action="store_true", help="do not ask, even at a terminal")

    def do_add(self, name: str, **fields: Any) -> None:
        """Add an environment."""
        self._save(Environment(name=name), fields)

    def do_edit(self, name: str, **fields: Any) -> None:
        """Change an environment. Folders that are given replace the earlier ones."""
        self._save(environment := changes.named(name), fields)
        if changes.held_by(environment):
            self.note(changes.AT_NEXT_START)

    def do_list(self) -> None:
        """List the environments."""
        rows = [describe(environment) for environment in Environment.objects.all()]
        self.emit(rows, columns=["name", "kind", "enabled", "network", "commands", "problem"])

    def do_show(self, name: str) -> None:
        """Show an environment, and the commands running in it."""
        self.emit(describe(changes.named(name)))

    def do_enable(self, name: str) -> None:
        """Let commands start in it again."""
        said = changes.enable(environment := changes.named(name))
        self.emit(describe(environment), said)

    def do_disable(self, name: str, yes: bool) -> None:
        """Stop its commands, check their ports, and let no more start."""
        self._close(changes.named(name), changes.disable, yes)

    def do_delete(self, name: str, yes: bool) -> None:
        """Stop its commands, check their ports, and delete it. Its folders are left alone."""
        self._close(changes.named(name), changes.delete, yes)

    def _save(self, environment: Environment, fields: dict[str, Any]) -> None:
        given = {field: value for field, value in fields.items() if value is not None}
        if "kind" in given:
            given["kind"] = changes.clean_kind(given["kind"])
            blank = {field: getattr(Environment(), field) for field in changes.UNUSED[given["kind"]]}
            given = blank | given
        for field, value in given.items():
            setattr(environment, field, value)
        if fields["network"] is False and environment.kind != Environment.Kind.SANDBOX:
            raise ValidationError("Only a sandbox can do without the network.")
        changes.save(environment, relative_to=Path.cwd())
        self.emit(describe(environment))

    def _close(self, environment: Environment, close: Callable[[Environment], str], yes: bool) -> None:
        if held := changes.held_by(environment):
            self.note(f"This stops {wording.counted(len(held), 'command')}:")
            for each in held:
                self.note(f"  {each.name}  {each.details}")
            if sys.stdin.isatty() and not yes:
                self.note("Go on? [y/N]")
                if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                    raise Failed("Nothing was changed.")
        said = close(environment)
        self.emit(describe(environment) | {"stopped": [each.name for each in held]}, said)

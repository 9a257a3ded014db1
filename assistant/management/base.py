"""What all of Nightdesk's commands share: subcommands, `--json`, exit codes and plain errors."""

import getpass
import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandParser
from django.db import DatabaseError, connections
from django.db.models import Model, QuerySet

from assistant.errors import Failed, sentences
from assistant.management import terminal
from assistant.runtime import heartbeats, membership, schema

M = TypeVar("M", bound=Model)
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
# Above every limit on a value, so that it only stops input without end.
LONGEST_INPUT = 1_000_000


def find(rows: QuerySet[M], pk: int) -> M:
    """The row with that id. An unknown id is bad input."""
    if row := rows.filter(pk=pk).first():
        return row
    raise ValidationError(f"There is no {rows.model._meta.verbose_name} {pk}.")


def positive(text: str) -> int:
    """An argument type for counts."""
    if not (text.isdecimal() and 0 < int(text) < 2**31):
        raise ArgumentTypeError(f"“{text}” is not a whole number above zero")
    return int(text)


def path(text: str) -> Path:
    """An argument type for files."""
    if not text.strip():
        raise ArgumentTypeError("the name is blank")
    return Path(os.path.realpath(os.path.expanduser(text.strip())))  # noqa: PTH111


def read_stdin() -> str:
    try:
        text = sys.stdin.read(LONGEST_INPUT + 1)
    except UnicodeDecodeError as error:
        raise ValidationError("Standard input is not UTF-8 text.") from error
    if len(text) > LONGEST_INPUT:
        raise ValidationError(f"Standard input may have up to {LONGEST_INPUT:,} characters.")
    return _checked(text)


def read_secret(prompt: str) -> str:
    """Standard input, which a terminal does not echo."""
    try:
        return getpass.getpass(prompt) if sys.stdin.isatty() else read_stdin()
    except EOFError:
        return ""


def _checked(text: str) -> str:
    # Python turns bytes that are not UTF-8 into surrogates, which no database stores.
    if "\0" in text or text.encode(errors="ignore").decode() != text:
        raise ValidationError("The input is not UTF-8 text.")
    return text


class Parser(CommandParser):
    def error(self, message: str) -> NoReturn:
        raise ValidationError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


class Command(BaseCommand):
    """Declare `self.subcommand(self.do_add)` in `add_arguments`, or else define `handle`.

    Either is called with its own arguments as keywords, and prints through `emit`.
    """

    example = ""
    # A name, for the examples of subcommands that have none of their own.
    sample = "NAME"
    json = False
    needs_common_key = True
    migrates = True
    # The subcommand that takes a whole command line after "--", which it finds in `after_dashes`.
    takes_command_line = ""
    after_dashes: Sequence[str] = ()

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.parser = Parser(
            prog=f"{Path(prog_name).name} {subcommand}", **self._page(self.help, self.example)
        )
        self.add_arguments(self.parser)
        if "_subcommands" not in vars(self):
            self._route(self.parser, self.handle)
        else:
            for each in self._subcommands.choices.values():
                each.epilog = each.epilog or self._page("", self._plainest(each))["epilog"]
        return self.parser

    def subcommand(self, handler: Callable[..., None], example: str = "") -> ArgumentParser:
        """Add the subcommand NAME for a method `do_NAME`, whose docstring is its help."""
        name, summary = handler.__name__.removeprefix("do_"), handler.__doc__ or ""
        parser: ArgumentParser = self._subcommands.add_parser(
            name, help=summary, **self._page(summary, example)
        )
        self._route(parser, handler)
        return parser

    def emit(self, data: Any, text: str = "", *, columns: Sequence[str] = ()) -> None:
        """Print `data` as JSON if asked to. Else `text`, or a list as a table, or an object as fields."""
        if self.json:
            self.stdout.write(json.dumps(data, indent=2, default=datetime.isoformat))
        elif text:
            self.stdout.write(terminal.harmless(text))
        elif isinstance(data, list):
            self.stdout.write(terminal.table(data, columns))
        else:
            self.stdout.write(terminal.fields(data, columns))

    def note(self, text: str) -> None:
        """Say something on standard error, where it cannot spoil the JSON."""
        self.stderr.write(terminal.harmless(text), style_func=str)

    def warn_if_unserved(self) -> None:
        """For commands that queue work."""
        if missing := heartbeats.missing():
            self.note(
                f"Nothing is there to run this yet (not running: {', '.join(missing)}). "
                "It is kept until you start `nightdesk serve`."
            )

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            parser = self.create_parser(argv[0], argv[1])
            arguments = [_checked(argument) for argument in argv[2:]]
            if "--" in arguments and arguments[0] == self.takes_command_line:
                # argparse would also drop a later "--", which belongs to the command.
                dashes = arguments.index("--")
                arguments, self.after_dashes = arguments[:dashes], arguments[dashes + 1 :]
            options = vars(parser.parse_args(arguments))
            self.json = options.pop("json")
            if self.migrates:
                schema.migrate()
                if self.needs_common_key:
                    membership.require_common_key()
            options.pop("handler")(**options)
            self.stdout.flush()
        except ValidationError as error:
            self._exit(BAD_INPUT, sentences(error))
        except Failed as error:
            self._exit(FAILED, str(error))
        except DatabaseError as error:
            self._exit(FAILED, f"The database cannot be used: {' '.join(str(error).split())}")
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            self._exit(FAILED, f"{error.filename or 'The system reported'}: {error.strerror or error}.")
        except KeyboardInterrupt:
            self._exit(INTERRUPTED, "Interrupted.")
        finally:
            connections.close_all()  # The last one to close folds SQLite's log into the database file.

    @cached_property
    def _subcommands(self) -> Any:
        return self.parser.add_subparsers(required=True, metavar="SUBCOMMAND", title="subcommands")

    def _plainest(self, parser: ArgumentParser) -> str:
        """An example with only the arguments that it needs."""
        needed = [each for each in parser._actions if not each.option_strings and each.nargs is None]
        words = ["3" if each.type in (int, positive) else self.sample for each in needed]
        return " ".join(["nightdesk", *parser.prog.split()[-2:], *words])

    @staticmethod
    def _page(description: str, example: str) -> dict[str, Any]:
        epilog = f"example:\n  {example}" if example else None
        return {"description": description, "epilog": epilog, "formatter_class": RawDescriptionHelpFormatter}

    @staticmethod
    def _route(parser: ArgumentParser, handler: Callable[..., object]) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON value")
        parser.set_defaults(handler=handler)

    def _exit(self, code: int, sentence: str) -> NoReturn:
        self.note(sentence)
        raise SystemExit(code)

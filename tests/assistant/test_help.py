"""Walks every command and subcommand, so that a new one cannot lack help, an example or --json."""

import shlex
import subprocess
from argparse import _SubParsersAction
from itertools import takewhile

import pytest

from assistant.management import overview
from tests.support.site import MANAGE, ROOT

COMMANDS = overview.commands()


def pages(name):
    """The command's parser, and those of its subcommands by name."""
    parser = type(COMMANDS[name])().create_parser("nightdesk", name)
    return parser, next((a.choices for a in parser._actions if isinstance(a, _SubParsersAction)), {})


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_page_has_an_example_that_the_command_takes_with_json(bare_desk, name):
    parser, subcommands = pages(name)
    for path in [[name], *([name, each] for each in subcommands)]:
        outcome = bare_desk.cli(*path, "--help")
        assert outcome.code == 0 and subcommands.get(path[-1], parser).description
        words = shlex.split(outcome.stdout.partition("\nexample:\n")[2].splitlines()[0])
        words = list(
            takewhile(lambda word: word not in ("<", ">", "|"), words[words.index("nightdesk") + 1 :])
        )
        assert words[: len(path)] == path and "NAME" not in words
        end = words.index("--") if "--" in words else len(words)
        assert parser.parse_args([*words[1:end], "--json"]).json


@pytest.mark.parametrize("name", [name for name in COMMANDS if "list" in pages(name)[1]])
def test_each_list_works_on_an_empty_folder_as_json_and_as_text(bare_desk, name):
    assert isinstance(bare_desk.cli(name, "list", "--json").json, list)
    outcome = bare_desk.cli(name, "list")
    assert outcome.code == 0 and outcome.stdout.strip()[0] not in "[{"


def test_the_overview_lists_our_commands_and_not_djangos():
    text = subprocess.run([*MANAGE, "--help"], capture_output=True, text=True, check=True).stdout
    files = {path.stem for path in ROOT.glob("*/management/commands/[a-z]*.py")} - {"migrate"}
    assert {line.split()[0] for line in text.splitlines() if line.startswith("  ")} == {*files, "nightdesk"}

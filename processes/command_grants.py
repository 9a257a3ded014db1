"""The grants that commands use, and which of them a call still lacks."""

import json
import re
from collections.abc import Iterable

from django.core.exceptions import ValidationError

from assistant.agent import grants

EXAMPLE = 'command:"git push" with network'
# The quotes keep any command on one line, and apart from what it may do.
ONE_COMMAND = re.compile(r'("(?:[^"\\]|\\.)+")\s+with\s+(.+)')
ABILITIES = ("write", "network", "background", "host")


def for_command(command: str, abilities: Iterable[str]) -> str:
    return f"command:{json.dumps(command, ensure_ascii=False)} with {', '.join(abilities)}"


def _parse(argument: str) -> tuple[str, list[str]]:
    try:
        if found := ONE_COMMAND.fullmatch(argument):
            abilities = [grants.clean(each) for each in found[2].split(",")]
            if all(each in ABILITIES or each.startswith("secret:") for each in abilities):
                return json.loads(found[1]).strip(), abilities
    except ValueError:
        pass
    raise ValidationError(
        f"A grant for one command looks like {EXAMPLE}. It may list {', '.join(ABILITIES)} and secret:NAME."
    )


def _clean(argument: str) -> str:
    return for_command(*_parse(argument)).removeprefix("command:")


def lacking(held: set[str], command: str, wanted: Iterable[str]) -> list[str]:
    """What neither the general grants nor those for this very command allow."""
    allowed = set(held)
    for name in held:
        if name.startswith(for_command(command, [])):
            allowed.update(_parse(name.removeprefix("command:"))[1])
    if "host" in allowed:  # With no sandbox, nothing could hold these back.
        allowed |= {"write", "network"}
    return [name for name in wanted if not grants.covers(allowed, name)]


KINDS = {
    "network": grants.Kind("Run commands with all of the network, this machine included"),
    "background": grants.Kind("Start background commands, and look at or stop its own"),
    "ssh-agent": grants.Kind("Let commands that have the network sign in with the keys in your SSH agent"),
    "host": grants.Kind(
        "Run commands with no sandbox. This is full trust: they can do anything that you can"
    ),
    "command": grants.Kind(narrowed="Run exactly {}", clean=_clean, example=EXAMPLE),
}

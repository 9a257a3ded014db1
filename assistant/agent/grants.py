"""What a conversation's runs may do without asking. Read afresh for each call, so revoking holds at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError

from assistant import vault
from assistant.models import Conversation, Grant


@dataclass(frozen=True)
class Kind:
    """A grant is `kind`, or `kind:argument`."""

    alone: str = ""  # what it covers with no argument; blank if it needs one
    narrowed: str = ""  # what it covers with one, as a format string; blank if it takes none
    clean: Callable[[str], str] = str
    example: str = ""


def _absolute(path: str) -> str:
    if not Path(path).is_absolute():
        raise ValidationError(f"A grant for one file needs its whole path, which “{path}” is not.")
    return path


KINDS = {
    "write": Kind("Write files in its working directory", "Write the file {}", _absolute),
    "secret": Kind(narrowed="Use the secret {}", clean=vault.clean_name, example="secret:NAME"),
    "email": Kind("Propose emails, each of which you confirm"),
    "mcp": Kind(narrowed="Use every tool of the MCP server {}", clean=str.lower, example="mcp:SERVER"),
}


def clean(name: str) -> str:
    word, _, argument = (part.strip() for part in name.partition(":"))
    kind = KINDS.get(word := word.lower())
    if kind and argument and kind.narrowed:
        return f"{word}:{kind.clean(argument)}"
    if kind and not argument and kind.alone:
        return word
    known = ", ".join(kind.example or word for word, kind in KINDS.items())
    raise ValidationError(f"“{name}” is not a grant. Use one of: {known}.")


def describe(name: str) -> str:
    word, _, argument = name.partition(":")
    return KINDS[word].narrowed.format(argument) if argument else KINDS[word].alone


def held_by(conversation: Conversation) -> set[str]:
    return set(Grant.objects.filter(conversation=conversation).values_list("name", flat=True))


def covers(held: set[str], name: str) -> bool:
    if name.startswith("secret:"):
        return name.lower() in {each.lower() for each in held}
    return name in held


def add(conversation: Conversation, names: Iterable[str]) -> None:
    rows = [Grant(conversation=conversation, name=name) for name in names]
    Grant.objects.bulk_create(rows, ignore_conflicts=True)


def replace(conversation: Conversation, names: Iterable[str]) -> None:
    wanted = {clean(name) for name in names}
    conversation.grants.exclude(name__in=wanted).delete()
    add(conversation, wanted)

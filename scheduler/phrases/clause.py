"""The unit of the grammar: a pattern over tokens, and what a match says about the schedule."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from typing import TypeAlias

from scheduler.phrases.context import Context
from scheduler.phrases.parts import Parts

Match: TypeAlias = re.Match[str]
Reader: TypeAlias = Callable[[Match, Parts, Context], None]

AND = "(?:, and |and |, |/ |\\+ )"
TO = "(?:to |- )"


class Role(Enum):
    """Only a date and a time may follow "starting" or "until"."""

    DATE = auto()
    TIME = auto()
    OTHER = auto()


class Clause:
    def __init__(self, role: Role, source: str, read: Reader) -> None:
        self.role, self.source, self.read = role, source, read

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        # Compiled on first use: most processes import the parser and never call it.
        return re.compile(self.source)


class Grammar(list[Clause]):
    def clause(self, role: Role, *patterns: str) -> Callable[[Reader], Reader]:
        def register(read: Reader) -> Reader:
            self.extend(Clause(role, pattern, read) for pattern in patterns)
            return read

        return register


def unnamed(pattern: str) -> str:
    """The pattern without its named groups, so that it can appear twice in another."""
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def several(item: str, separator: str = AND) -> str:
    return f"(?:{item})(?:{separator}(?:{item}))*"

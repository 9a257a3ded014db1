"""Splits a phrase into clauses, in any order. A word that belongs to none refuses the whole phrase."""

import re
from typing import NamedTuple

from scheduler.phrases import date_clauses, repeat_clauses, time_clauses
from scheduler.phrases.clause import Clause, Match, Role
from scheduler.phrases.context import Context
from scheduler.phrases.parts import Parts
from scheduler.phrases.tokens import Line
from scheduler.phrases.vocabulary import PLAIN_WORDS
from scheduler.rules import ScheduleError, zone_named
from scheduler.rules.cron import FIVE_FIELDS, NAMES
from scheduler.rules.zones import zones_called

# The longest match wins. Dates and times come first to win ties, so that "starting Monday" finds its date.
_CLAUSES = sorted(
    [*date_clauses.grammar, *time_clauses.grammar, *repeat_clauses.grammar],
    key=lambda clause: clause.role is Role.OTHER,
)
_BOUNDS = {"starting": "start", "from": "start", "until": "until", "to": "until"}
_LONGEST_ZONE = 12  # Tokens, as in "America/North_Dakota/New_Salem time".

_NUMERIC_FIELD = r"[\d*][\d*,/-]*"
_NAMED_FIELD = (
    r"(?:[\d*,/#?-]|l|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)+"
)
_CRON = (
    rf"""(?:cron:? ?)?["']?(?P<cron>{"|".join(NAMES)}|@reboot"""
    rf"""|{_NUMERIC_FIELD} {_NUMERIC_FIELD} [\d*,/?lw-]+ {_NAMED_FIELD} {_NAMED_FIELD}(?<!,))["']?,?(?: |$)"""
)


class Found(NamedTuple):
    clause: Clause
    match: Match
    typed: str


class Bound(NamedTuple):
    """The date and time after "starting" or "until"."""

    name: str
    clauses: list[Found]
    typed: str


class Phrase:
    def __init__(self, text: str) -> None:
        self.cron, rest = _split_cron(text)
        self.line = Line(rest)
        self.zone = ""
        self.zone_typed = ""
        self.clauses: list[Found] = []
        self.bounds: list[Bound] = []
        index = 0
        while index < len(self.line.tokens):
            index = self._step(index) or self._refuse(index)

    def parts(self, context: Context) -> Parts:
        parts = _read(self.clauses, context)
        for bound in self.bounds:
            parts.typed = bound.typed
            (parts.start if bound.name == "start" else parts.until).fill(_read(bound.clauses, context))
        if self.cron:
            parts.typed = self.cron
            parts.cron.fill(self.cron)
        if self.zone and self.zone_typed.lower() != self.zone.lower():
            context.assume(f"“{self.zone_typed}” means {self.zone}.")
        return parts

    def _step(self, index: int) -> int | None:
        """Read what starts at this token, and return the index after it."""
        if found := self._longest(index):
            self.clauses.append(found)
            return self._after(found)
        return self._bound(index) or self._zone(index) or (index + 1 if self._is_pause(index) else None)

    def _longest(self, index: int) -> Found | None:
        position = self.line.position_of(index)
        matches = [(c, match) for c in _CLAUSES if (match := c.pattern.match(self.line.text, position))]
        if not matches:
            return None
        clause, match = max(matches, key=lambda pair: pair[1].end())
        return Found(clause, match, self.line.quote(index, self.line.index_at(match.end())))

    def _after(self, found: Found) -> int:
        return self.line.index_at(found.match.end())

    def _bound(self, index: int) -> int | None:
        name = _BOUNDS.get(self.line.tokens[index].text)
        if self.line.quote(index, index + 1).lower() == "to" and not self.bounds:
            return None  # With no "from", it is more likely the middle of a range.
        clauses: list[Found] = []
        stop = index + 1
        while name and (found := self._longest(stop)) and _extends_bound(found, clauses):
            clauses.append(found)
            stop = self._after(found)
        if not (name and clauses):
            return None
        self.bounds.append(Bound(name, clauses, self.line.quote(index, stop)))
        return stop

    def _zone(self, index: int) -> int | None:
        first = index + (self.line.tokens[index].text == "in")
        for stop in range(min(first + _LONGEST_ZONE, len(self.line.tokens)), first, -1):
            typed = self.line.quote(first, stop)
            plain_word = typed.lower().rstrip(".") in PLAIN_WORDS and not typed.isupper()
            is_name = typed[0].isalpha() and not plain_word
            if (is_name or re.fullmatch(r"[+-]\d{4}", typed)) and zones_called(typed):
                if self.zone and zone_named(typed) != self.zone:
                    raise ScheduleError(f"“{self.zone_typed}” and “{typed}” are two time zones; keep one.")
                self.zone, self.zone_typed = zone_named(typed), typed
                return stop
        return None

    def _is_pause(self, index: int) -> bool:
        token, following = self.line.tokens[index], self.line.tokens[index + 1 : index + 2]
        if token.text == "and":
            return bool(following) and following[0].text in ("starting", "until")
        # A dash that touches a number may be a minus sign.
        return token.text == "," or (token.text in "-:" and self.line.typed[token.end :][:1] == " ")

    def _refuse(self, index: int) -> int:
        stop = index + 1
        while stop < len(self.line.tokens) and not self._longest(stop):
            stop += 1
        words = self.line.quote(index, stop).strip(" ,.") or self.line.quote(index, stop)
        if re.fullmatch(r"[+-][\d:]+", self.line.tokens[index].text):
            sign = self.line.tokens[index].text
            raise ScheduleError(
                f"“{sign}” is unclear; write “UTC{sign}” for a zone, or “and” or “to” for a time."
            )
        if words.lower() == "and" and self.clauses and stop < len(self.line.tokens):
            rest = self.line.quote(index, len(self.line.tokens))
            raise ScheduleError(f"“{rest[:80]}” begins a second schedule; make a task for each.")
        raise ScheduleError(
            f"“{words[:80]}” was not understood; write a schedule such as “every weekday at 8:30” "
            "or “tomorrow at 5pm”."
        )


def _extends_bound(found: Found, earlier: list[Found]) -> bool:
    if found.clause.role is Role.DATE:
        return all(other.clause.role is not Role.DATE for other in earlier)
    return found.clause.role is Role.TIME


def _read(clauses: list[Found], context: Context) -> Parts:
    parts = Parts()
    for found in clauses:
        parts.typed = found.typed
        found.clause.read(found.match, parts, context)
    return parts


def _split_cron(text: str) -> tuple[str, str]:
    """A cron expression at the start, and the words after it."""
    match = re.match(_CRON, text, re.IGNORECASE | re.ASCII)
    rest = text[match.end() :] if match else text
    if re.match(r"(?:[\d,/?-]*[*?]\S*|[\d,/-]+$)" if match else r"(?:[\d,/-]+ )*\*", rest):
        raise ScheduleError(FIVE_FIELDS)
    return match["cron"] if match else "", rest

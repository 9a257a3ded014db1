"""From typed text to a rule: every reading is tried, and exactly one must stand."""

from collections.abc import Iterator
from datetime import UTC, datetime

from scheduler.phrases.bounds import ENDS_TOO_SOON
from scheduler.phrases.builder import build
from scheduler.phrases.context import Context
from scheduler.phrases.moments import NOTHING_GIVEN
from scheduler.phrases.reading import Ambiguous, Reading
from scheduler.phrases.scanner import Phrase
from scheduler.phrases.spelling import spell
from scheduler.phrases.tokens import tidy
from scheduler.rules import Rule, ScheduleError, zone_named
from scheduler.rules.wording import first_due, moment_text

LONGEST_PHRASE = 300
_MOST_ATTEMPTS = 32  # Each open question doubles them, and nobody would choose among more.


def parse(text: str, *, zone: str, now: datetime, allow_past: bool = False) -> Reading:
    """Read a phrase, an ISO date-time or a cron expression. A zone named in the text wins over `zone`."""
    if len(text) > LONGEST_PHRASE or len(text := tidy(text)) > LONGEST_PHRASE:
        raise ScheduleError(f"That is too long for a schedule; keep it within {LONGEST_PHRASE} characters.")
    phrase = Phrase(text)
    if not (phrase.clauses or phrase.cron or phrase.bounds):
        raise ScheduleError(NOTHING_GIVEN)
    outcomes = list(_attempts(phrase, phrase.zone or zone_named(zone), now.astimezone(UTC), allow_past))
    readings = {outcome.text: outcome for outcome in outcomes if isinstance(outcome, Reading)}
    if len(readings) > 1:
        raise Ambiguous(tuple(readings.values()))
    if not readings:
        raise next(outcome for outcome in reversed(outcomes) if isinstance(outcome, ScheduleError))
    return readings.popitem()[1]


def _attempts(
    phrase: Phrase, zone: str, now: datetime, allow_past: bool
) -> Iterator[Reading | ScheduleError]:
    """The outcome of each combination of answers to the phrase's open questions."""
    picks: list[int] = []
    for _ in range(_MOST_ATTEMPTS):
        context = Context(zone, now, picks)
        try:
            rule = build(phrase.parts(context), context)
            if not allow_past:
                _check_fires(rule, now)
            # A zone that was typed is kept, or choosing this reading would lose it.
            text = f"{spell(rule, now=now)} {phrase.zone}".rstrip()
            yield Reading(rule, tuple(context.assumed), text)
        except ScheduleError as error:
            yield error
        picks = context.picks
        while picks and picks[-1]:
            picks.pop()
        if not picks:
            return
        picks[-1] = 1
    raise ScheduleError("That can be read in too many ways; write dates in full, and times with am or pm.")


def _check_fires(rule: Rule, now: datetime) -> None:
    if rule.next_after(now):
        return
    if not rule.recurring:
        raise ScheduleError(f"{moment_text(rule.start, rule.zone)} is in the past; choose a later time.")
    if first_due(rule):
        raise ScheduleError("Every run of that schedule is in the past; choose a later start or end.")
    if rule.until:
        raise ScheduleError(ENDS_TOO_SOON)
    raise ScheduleError("No date fits that schedule, so it never fires; choose other days.")

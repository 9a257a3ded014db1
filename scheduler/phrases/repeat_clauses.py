"""The grammar of how often, and for how long."""

import re

from scheduler.phrases.clause import Grammar, Match, Role
from scheduler.phrases.context import Context
from scheduler.phrases.date_clauses import WEEKDAY_LIST, read_weekdays
from scheduler.phrases.durations import DURATION, SECONDS_IN, amounts_in, read_duration
from scheduler.phrases.parts import Clock, Parts, Period
from scheduler.phrases.vocabulary import MONTH, PART, UNIT
from scheduler.rules import ScheduleError
from scheduler.rules.fields import check_interval
from scheduler.rules.wallclock import DAY

grammar = Grammar()


@grammar.clause(
    Role.OTHER,
    rf"(?:of |in |on )?every (?:(?P<duration>{DURATION})|(?P<unit>{UNIT}))",
    rf"(?:of )?every (?P<number>\d+)th (?P<unit>{UNIT})(?!(?<=day )(?:of|in) )",
    rf"every (?P<number>\d+)(?:th)? (?={PART})",
)
def _every(match: Match, parts: Parts, context: Context) -> None:
    said = match.groupdict()
    number, unit = int(said.get("number") or 1), said.get("unit") or "day "
    if match[0].endswith("th day ") and _is_day_of_month(number, context):
        parts.repeats = True
        parts.days.fill((number,))
    else:
        _fill_period(said.get("duration") or f"{number} {unit}", parts)


@grammar.clause(Role.OTHER, rf"(?:on )?every (?={PART}|\d+th |last |\d\d? (?:of )?{MONTH}|\d+/)")
def _every_named(match: Match, parts: Parts, context: Context) -> None:
    parts.repeats = True


@grammar.clause(Role.OTHER, rf"(?:on |of |in )?every (?={MONTH})")
def _every_named_month(match: Match, parts: Parts, context: Context) -> None:
    parts.period.fill(Period(1, "year"))


@grammar.clause(Role.OTHER, rf"(?:on )?every (?P<number>\d+) (?!weekday )(?P<weekdays>{WEEKDAY_LIST})")
def _every_other_weekday(match: Match, parts: Parts, context: Context) -> None:
    _fill_period(f"{match['number']} week ", parts)
    parts.weekdays.fill(read_weekdays(match["weekdays"]))


@grammar.clause(Role.OTHER, r"bi (?P<unit>week|month|year) ")
def _bi(match: Match, parts: Parts, context: Context) -> None:
    unit = match["unit"]
    twice = context.either((False, f"It means every two {unit}s."), (True, f"It means twice a {unit}."))
    if twice:
        _fill_frequency(2, unit, parts)
    else:
        parts.period.fill(Period(2, unit))


@grammar.clause(Role.OTHER, rf"(?P<number>\d+) time (?:1 |per |every |/ |in 1 )(?P<unit>{UNIT})")
def _frequency(match: Match, parts: Parts, context: Context) -> None:
    _fill_frequency(int(match["number"]), match["unit"].strip(), parts)


@grammar.clause(
    Role.OTHER,
    # "Twice every Monday" is not two runs in all.
    r"(?:and )?(?P<for>for )?(?:just |only |repeat )?(?P<number>\d+) time "
    r"(?:(?P<all>in all |in total |total |only )|(?!every (?!\d+ (?:sec|min|hour) )))",
)
def _count(match: Match, parts: Parts, context: Context) -> None:
    parts.count.fill(int(match["number"]))
    parts.count_is_plain = bool(match["for"] or match["all"])


@grammar.clause(Role.OTHER, rf"for (?:next )?(?P<duration>{DURATION})", rf"for next (?P<unit>{UNIT})")
def _length(match: Match, parts: Parts, context: Context) -> None:
    parts.length.fill(read_duration(match.groupdict().get("duration") or f"1 {match['unit']}"))


@grammar.clause(Role.OTHER, rf"(?<=^ )(?P<duration>{DURATION})(?:, )?$")
def _bare_duration(match: Match, parts: Parts, context: Context) -> None:
    clock = re.fullmatch(r"(0?[7-9]|1\d|2[0-3])h([0-5]\d)?", parts.typed.lower())
    if clock and context.either((True, "It is a time of day."), (False, "It is a length of time.")):
        parts.clocks.fill((Clock(int(clock[1]), int(clock[2] or 0) * 60, "", exact=True),))
    elif context.either((True, "It runs once."), (False, "It repeats.")):
        parts.delay.fill(read_duration(match["duration"]))
    else:
        _fill_period(match["duration"], parts)


def _is_day_of_month(number: int, context: Context) -> bool:
    """An interval is "every 2nd day" and a date "every 1st day"; "every 15th day" may be either."""
    if not 4 < number <= 31:
        return number == 1
    return context.either((False, f"It means every {number} days."), (True, "It means a day of the month."))


def _fill_period(text: str, parts: Parts) -> None:
    months, days, seconds = read_duration(text)
    (number, unit), *others = amounts_in(text)
    if months and (days or seconds):
        raise ScheduleError(f"“{parts.typed}” mixes months with shorter units; use one or the other.")
    if seconds % 1:
        raise ScheduleError(f"“{parts.typed}” is not a whole number of seconds; round it.")
    if seconds or not (months or days):
        check_interval(days * DAY + int(seconds))
        parts.step.fill(days * DAY + int(seconds))
    elif unit == "fortnight" and not others and days % 7 == 0:
        parts.period.fill(Period(days // 7, "week"))
    elif others or number % 1:
        parts.period.fill(Period(months, "month") if months else Period(days, "day"))
    else:
        parts.period.fill(Period(int(number), unit))


def _fill_frequency(number: int, unit: str, parts: Parts) -> None:
    if unit in SECONDS_IN:
        if not number or SECONDS_IN[unit] % number:
            raise ScheduleError(
                f"“{parts.typed}” gives no even interval; write “every” and a length of time."
            )
        _fill_period(f"{SECONDS_IN[unit] // number} sec ", parts)
    elif (number, unit) == (2, "year"):
        parts.period.fill(Period(6, "month"))
    else:
        _fill_period(f"1 {unit} ", parts)
        parts.frequency.fill(number)

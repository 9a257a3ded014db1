"""The grammar of days and dates."""

import re
from datetime import datetime
from itertools import count, islice

from scheduler.phrases.clause import AND, TO, Grammar, Match, Role, several
from scheduler.phrases.context import Context
from scheduler.phrases.durations import DURATION, read_duration
from scheduler.phrases.parts import Parts
from scheduler.phrases.tokens import NUMERIC_DATE
from scheduler.phrases.vocabulary import MONTH, MONTHS, UNIT, WEEKDAY, WEEKDAYS
from scheduler.rules import ScheduleError
from scheduler.rules.fields import OUT_OF_RANGE
from scheduler.rules.kinds import LAST, WEEKEND, WORKING_DAYS
from scheduler.rules.wallclock import YEARS

grammar = Grammar()

_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1, "overmorrow": 2}
_GROUPS = {"weekday": WORKING_DAYS, "weekend": WEEKEND}

_ON = rf"(?:on )?(?:(?P<weekday>{WEEKDAY})(?:, )?)?"
_NEAR_DAY = f"(?P<near>{'|'.join(_DAYS_AHEAD)}) "
_YEAR = r"(?:(?:, |of )?(?:(?P<year>\d{4,}) (?![ap]m )|(?P<year_ahead>this|next) year ))?"
_NUMBER = rf"\d\d? (?![ap]m |oclock |time |past |{UNIT})"
_ORDINAL = r"\d+th "
_PLACED = rf"{_ORDINAL}(?:{TO}{_ORDINAL})?(?:day )?|last (?:day |(?=of |and ))"
_PLACES = several(_PLACED, f"{AND}(?:on )?")
_OF_MONTH = (
    rf"(?:(?:of |in )?(?:(?P<month>{MONTH}){_YEAR}|(?P<month_ahead>this|next) month )|(?P<any>of month ))?"
)
_WEEKDAY_ITEM = rf"{WEEKDAY}(?:{TO}{WEEKDAY})?|weekday |weekend (?:day )?"
WEEKDAY_LIST = several(_WEEKDAY_ITEM, f"{AND}?(?:on )?(?:every )?")
_WEEKDAY_GROUP = rf"weekday |weekend day |{several(WEEKDAY, '(?:, or |or |, )')}"


@grammar.clause(
    Role.DATE,
    rf"{_ON}{_NEAR_DAY}",
    rf"(?:on )?(?:(?P<which>this|next) )?(?P<weekday>{WEEKDAY})",
    r"(?P<which>this|next) (?P<weekday>weekday |weekend )",
    rf"(?:on )?(?P<weekday>{WEEKDAY})(?:of )?(?P<week_ahead>this|next) week ",
    rf"(?P<week_ahead>this|next) week (?:(?:, )?(?:on )?(?P<weekday>{WEEKDAY})(?!{AND}{WEEKDAY}|{TO}))?",
    rf"(?P<month_ahead>this|next) month (?:on (?P<days>{_PLACES}))?",
    rf"{_ON}(?P<days>{several(_NUMBER)})(?:of )?(?P<month>{MONTH}){_YEAR}",
    rf"{_ON}(?P<month>{MONTH})(?P<days>{_PLACES}|{_NUMBER}){_YEAR}",
    rf"(?:from (?={_ORDINAL}{TO}{_ORDINAL}(?!(?:of )?{MONTH})))?{_ON}(?P<days>{_PLACES}){_OF_MONTH}",
    rf"(?:on (?:day )?|day )(?P<days>{several(_NUMBER)}){_OF_MONTH}",
    rf"(?:on )?(?P<nth>{several(f'{_ORDINAL}|last ')})(?P<weekday>{_WEEKDAY_GROUP}){_OF_MONTH}",
    rf"(?:in )?(?P<month>{MONTH}){_YEAR}",
    rf"(?:in |after |\+ )(?P<delay>{DURATION})(?:(?:, )?time |from now )?",
    rf"(?P<delay>{DURATION})(?:from now |later )",
    rf"(?:in )?(?P<delay>{DURATION})(?P<from>from )(?:{_NEAR_DAY}|(?P<weekday>{WEEKDAY}))",
)
@grammar.clause(
    Role.OTHER, rf"(?:on |from (?={WEEKDAY}{TO}{WEEKDAY}))?(?:every )?(?P<weekday>{WEEKDAY_LIST})"
)
def _date(match: Match, parts: Parts, context: Context) -> None:
    """Every date pattern names its pieces alike, so one reader serves them all."""
    said = {name: text for name, text in match.groupdict().items() if text}
    parts.repeats |= "every " in match[0]
    _fill_relative(said, parts, context)
    if "weekday" in said:
        parts.weekdays.fill(read_weekdays(said["weekday"]))
    if "days" in said:
        parts.days.fill(_read_places(said["days"], 31, parts))
    if "nth" in said:
        parts.nth.fill(_read_places(said["nth"], 5, parts))
        if ", " in said["weekday"] and "or " not in said["weekday"]:
            raise ScheduleError(f"“{parts.typed}” names several weekdays; make a task for each.")
    if "month" in said:
        parts.month.fill(MONTHS.index(said["month"].strip()) + 1)
    if "year" in said:
        parts.year.fill(_checked_year(int(said["year"])))
    if "any" in said:
        parts.of_month.fill(True)


def _fill_relative(said: dict[str, str], parts: Parts, context: Context) -> None:
    if "near" in said:
        parts.days_ahead.fill(_DAYS_AHEAD[said["near"]])
    if "which" in said:
        parts.which.fill(said["which"])
    if "week_ahead" in said:
        parts.weeks_ahead.fill(int(said["week_ahead"] == "next"))
    if "month_ahead" in said:
        parts.months_ahead.fill(int(said["month_ahead"] == "next"))
    if "year_ahead" in said:
        parts.year.fill(context.today.year + (said["year_ahead"] == "next"))
    if "delay" in said:
        parts.delay.fill(read_duration(said["delay"]))
        parts.delay_follows_day = "from" in said


# "24/7" is not the 24th of July.
@grammar.clause(Role.DATE, rf"(?!24/7 ){_ON}(?P<date>{NUMERIC_DATE}) ")
def _numeric_date(match: Match, parts: Parts, context: Context) -> None:
    _date(match, parts, context)
    fields = re.split("[-/.]", match["date"])
    if len(fields[0]) > 2:
        year, month, day = map(int, fields)
    else:
        day, month = _day_and_month(int(fields[0]), int(fields[1]), context)
        year = int(fields[2]) + (2000 if len(fields[2]) == 2 else 0) if len(fields) > 2 else 0
    if not (1 <= month <= 12 and 1 <= day <= 31):
        raise ScheduleError(f"There is no such date as “{match['date']}”; check the day and the month.")
    parts.days.fill((day,))
    parts.month.fill(month)
    if len(fields) > 2:
        parts.year.fill(_checked_year(year))


@grammar.clause(Role.DATE, r"(?:on |at )?iso:(?P<instant>\S+) ")
def _instant(match: Match, parts: Parts, context: Context) -> None:
    try:
        moment = datetime.fromisoformat(match["instant"].upper())
    except ValueError:
        raise ScheduleError(f"There is no such time as “{parts.typed}”; check each number.") from None
    _checked_year(moment.year)
    parts.instant.fill(moment if moment.tzinfo else context.instant(moment))


@grammar.clause(
    Role.OTHER, rf"(?:on |from |every )?(?:{_ORDINAL}|next )(?:- )?(?:to )?(?:- )?last (?:day |{WEEKDAY})?"
)
def _counted_from_the_end(match: Match, parts: Parts, context: Context) -> None:
    # Left alone, "2nd to last day" would read as "on the 2nd, until the last day".
    raise ScheduleError(f"“{parts.typed}” counts from the end of the month; use the last day, or a number.")


@grammar.clause(Role.DATE, r"(?:at )?end of (?:(?P<which>this|next|every) )?week ")
def _end_of_week(match: Match, parts: Parts, context: Context) -> None:
    parts.weekdays.fill((context.either((4, "The week ends on Friday."), (6, "The week ends on Sunday.")),))
    if match["which"] == "every":
        parts.repeats = True
    else:
        parts.weeks_ahead.fill(int(match["which"] == "next"))


@grammar.clause(Role.DATE, r"in (?P<number>[1-9]\d{0,2}) weekday ")
def _working_days_ahead(match: Match, parts: Parts, context: Context) -> None:
    working = (ahead for ahead in count(1) if (context.today.weekday() + ahead) % 7 in WORKING_DAYS)
    parts.days_ahead.fill(next(islice(working, int(match["number"]) - 1, None)))


@grammar.clause(Role.DATE, "now ")
def _now(match: Match, parts: Parts, context: Context) -> None:
    parts.instant.fill(context.soon)


@grammar.clause(Role.OTHER, rf"except (?:on )?(?:every )?(?P<weekdays>{WEEKDAY_LIST})")
def _except(match: Match, parts: Parts, context: Context) -> None:
    parts.excepted.fill(read_weekdays(match["weekdays"]))


def read_weekdays(text: str) -> tuple[int, ...]:
    found = {day for name, days in _GROUPS.items() if name in text for day in days}
    for names in re.findall(rf"({WEEKDAY})(?:{TO}({WEEKDAY}))?", text):
        first, last = (WEEKDAYS.index((name or names[0]).strip()) for name in names)
        found |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    return tuple(sorted(found))


def _read_places(text: str, most: int, parts: Parts) -> tuple[int, ...]:
    found = {LAST} if "last" in text else set()
    for low, high in re.findall(rf"(\d+)(?:th)? (?:{TO}(\d+))?", text):
        first, last = int(low), int(high or low)
        if not 1 <= first <= last <= most:
            raise ScheduleError(f"No month has “{parts.typed}”; choose from 1 to {most}, or the last.")
        found.update(range(first, last + 1))
    return tuple(sorted(found))


def _day_and_month(first: int, second: int, context: Context) -> tuple[int, int]:
    if first == second or max(first, second) > 12:
        return max(first, second), min(first, second)
    return context.either(
        ((second, first), "The month comes first."), ((first, second), "The day comes first.")
    )


def _checked_year(year: int) -> int:
    if year not in YEARS:
        raise ScheduleError(OUT_OF_RANGE)
    return year

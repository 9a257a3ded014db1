"""Rules in plain English. The phrase parser reads back whatever `pattern_text` writes."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from itertools import groupby
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from scheduler.rules.cron import Cron
from scheduler.rules.days import longest
from scheduler.rules.fields import SHORTEST_INTERVAL
from scheduler.rules.kinds import LAST, WEEKEND, WORKING_DAYS, Kind, Unit
from scheduler.rules.wallclock import DAY, TICK, seconds_of

if TYPE_CHECKING:
    from scheduler.rules.rule import Rule

# Not from the calendar module, whose names follow the locale.
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_MOST_LISTED = 4  # More evenly spaced times than this read better as a range.


def describe(rule: "Rule") -> str:
    if rule.kind is Kind.ONCE:
        return f"Once, on {moment_text(rule.start, rule.zone)}"
    text = Cron(rule.cron).explain() if rule.cron else pattern_text(rule) + _months_text(rule)
    if rule.until:
        text += f", until {date_text(rule.until)}"
    if rule.count:
        text += f", {counted(rule.count, 'time')} in all"
    return text[0].upper() + text[1:]


def pattern_text(rule: "Rule") -> str:
    """How an interval or calendar rule repeats, without its start or end."""
    if rule.kind is Kind.INTERVAL:
        return _every(rule.every, rule.unit.removesuffix("s"))
    return _days_text(rule) + _times_text(rule.times, wraps=rule.kind is Kind.DAILY and rule.every == 1)


def first_due(rule: "Rule") -> datetime | None:
    return rule.next_after(rule.start - TICK)


def clock_text(clock: time) -> str:
    return clock.isoformat("seconds" if clock.second else "minutes")


def date_text(day: date) -> str:
    return f"{WEEKDAY_NAMES[day.weekday()][:3]} {day.day} {MONTH_NAMES[day.month - 1][:3]} {day.year}"


def moment_text(moment: datetime, zone: str) -> str:
    local = moment.astimezone(ZoneInfo(zone))
    return f"{date_text(local)} at {clock_text(local.time())}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    if number == LAST:
        return "last"
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def listed(items: Sequence[str], last: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {last} {items[-1]}"


def _every(number: int, noun: str) -> str:
    return f"every {noun}" if number == 1 else f"every {counted(number, noun)}"


def _days_text(rule: "Rule") -> str:
    if rule.kind is Kind.DAILY:
        return _every(rule.every, "day")
    if rule.kind is Kind.WEEKLY:
        names = listed(_ranges(rule.weekdays, WEEKDAY_NAMES.__getitem__))
        if rule.every > 1:
            return f"{_every(rule.every, 'week')} on {names}"
        return "every weekday" if rule.weekdays == WORKING_DAYS else f"every {names}"
    if rule.month:
        return f"{_every(rule.every, 'year')} on {_yearly_text(rule.days, rule.month)}"
    which = _nth_text(rule) if rule.nth else _month_days_text(rule.days)
    return f"{_every(rule.every, 'month')} on the {which}"


def _yearly_text(days: Sequence[int], month: int) -> str:
    real = sorted({day if day <= longest(month) else LAST for day in days})
    if len(real) == 1 and real != [LAST]:
        return f"{real[0]} {MONTH_NAMES[month - 1]}"
    return f"the {_month_days_text(real)} of {MONTH_NAMES[month - 1]}"


def _month_days_text(days: Sequence[int]) -> str:
    numbered = _ranges([day for day in days if day != LAST], ordinal)
    return listed([*numbered, "last day"] if LAST in days else numbered)


def _nth_text(rule: "Rule") -> str:
    places = listed([ordinal(n) for n in sorted(rule.nth, key=lambda n: n == LAST)])
    groups: dict[tuple[int, ...], str] = {WORKING_DAYS: "working day", WEEKEND: "weekend day"}
    names = groups.get(rule.weekdays) or listed([WEEKDAY_NAMES[day] for day in rule.weekdays], "or")
    return f"{places} {names}"


def _ranges(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with four or more in a row as “first to last”."""
    items: list[str] = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        names = [name(number) for _, number in pairs]
        items += names if len(names) < 4 else [f"{names[0]} to {names[-1]}"]
    return items


def _times_text(times: Sequence[time], *, wraps: bool) -> str:
    seconds = [seconds_of(clock) for clock in times]
    # The gap before each time, round the clock, as a range may cross midnight if every day is due.
    gaps = [(seconds[index] - seconds[index - 1]) % DAY for index in range(len(times))]
    first = gaps.index(max(gaps)) if wraps else 0
    steps = set(gaps[:first] + gaps[first + 1 :])
    if len(times) <= _MOST_LISTED or len(steps) > 1 or min(steps) < SHORTEST_INTERVAL:
        return f" at {listed([clock_text(clock) for clock in times])}"
    number, unit = Unit.fitting(steps.pop())
    step = _every(number, unit.removesuffix("s"))
    return f", {step} from {clock_text(times[first])} to {clock_text(times[first - 1])}"


def _months_text(rule: "Rule") -> str:
    """Which months “every 3 months” means, where they are the same each year."""
    if rule.kind is not Kind.MONTHLY or rule.every not in (3, 4, 6, 12) or not (first := first_due(rule)):
        return ""
    index = first.astimezone(ZoneInfo(rule.zone)).month - 1
    return f", in {listed(MONTH_NAMES[index % rule.every :: rule.every])}"

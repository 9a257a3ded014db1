"""The checks on a rule's fields, and their normal form."""

from collections.abc import Collection, Iterable
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, time
from typing import TYPE_CHECKING, Any

from scheduler.rules.cron import Cron
from scheduler.rules.errors import ScheduleError
from scheduler.rules.kinds import ALL_WEEK, LAST, Kind, Unit
from scheduler.rules.wallclock import DAY, YEARS
from scheduler.rules.zones import zone_named

if TYPE_CHECKING:
    from scheduler.rules.rule import Rule

SHORTEST_INTERVAL = 10  # Seconds. Runs any closer would only queue behind each other.
MOST_TIMES = 1440  # One a minute.
MOST_RUNS = 1_000_000
_CENTURY = {Kind.DAILY: 36_525, Kind.WEEKLY: 5_218, Kind.MONTHLY: 1_200, Kind.YEARLY: 100}

OUT_OF_RANGE = f"That date is out of range; choose one from {YEARS[0]} to {YEARS[-1]}."


def checked_fields(rule: "Rule") -> dict[str, Any]:
    """The fields that this kind of rule uses, in normal form."""
    try:
        kind = Kind(rule.kind)
    except ValueError:
        raise ScheduleError(f"That is not a kind of schedule; choose one of {', '.join(Kind)}.") from None
    used = {"kind": kind, "zone": zone_named(str(rule.zone)), "start": _start(rule.start)}
    if kind is Kind.ONCE:
        return used
    return used | _end(rule) | _pattern(rule, kind)


def _start(start: datetime) -> datetime:
    if not isinstance(start, datetime) or start.utcoffset() is None:
        raise ScheduleError("The start needs a date, a time and a time zone; give all three.")
    if not (MINYEAR < start.year < MAXYEAR and start.astimezone(UTC).year in YEARS):
        raise ScheduleError(OUT_OF_RANGE)
    # In UTC, because two datetimes in one zone compare equal across a repeated hour.
    return start.astimezone(UTC)


def _end(rule: "Rule") -> dict[str, Any]:
    if rule.until is not None:
        if isinstance(rule.until, datetime) or not isinstance(rule.until, date):
            raise ScheduleError("The end is a whole day; give a date with no time.")
        if rule.until.year not in YEARS:
            raise ScheduleError(OUT_OF_RANGE)
    if rule.count is not None and not _among(rule.count, range(1, MOST_RUNS + 1)):
        raise ScheduleError(f"That number of runs is out of range; choose from 1 to {MOST_RUNS:,}.")
    return {"until": rule.until, "count": rule.count}


def _pattern(rule: "Rule", kind: Kind) -> dict[str, Any]:
    if kind is Kind.INTERVAL:
        return _interval(rule)
    if kind is Kind.CRON:
        expression = " ".join(str(rule.cron).lower().split())
        Cron(expression)
        return {"cron": expression}
    return {"every": _every(rule.every, _CENTURY[kind]), "times": _times(rule.times)} | _days(rule, kind)


def _interval(rule: "Rule") -> dict[str, Any]:
    try:
        unit = Unit(rule.unit)
    except ValueError:
        raise ScheduleError(f"That is not a unit for an interval; choose one of {', '.join(Unit)}.") from None
    every = _every(rule.every, _CENTURY[Kind.DAILY] * DAY // unit.seconds)
    check_interval(every * unit.seconds)
    return {"every": every, "unit": unit}


def check_interval(seconds: int) -> None:
    if seconds < SHORTEST_INTERVAL:
        raise ScheduleError(f"The shortest interval is {SHORTEST_INTERVAL} seconds; choose a longer one.")


def _every(every: int, most: int) -> int:
    if not _among(every, range(1, most + 1)):
        raise ScheduleError(f"That interval is out of range; choose a whole number from 1 to {most:,}.")
    return every


def _times(times: Collection[time]) -> tuple[time, ...]:
    if not times or not all(isinstance(clock, time) for clock in times):
        raise ScheduleError("The schedule has no time of day; give at least one.")
    distinct = {time(clock.hour, clock.minute, clock.second) for clock in times}
    if len(distinct) > MOST_TIMES:
        raise ScheduleError(f"That is more than {MOST_TIMES:,} times a day; use a plain interval instead.")
    return tuple(sorted(distinct))


def _days(rule: "Rule", kind: Kind) -> dict[str, Any]:
    if kind is Kind.DAILY:
        return {}
    if kind is Kind.WEEKLY:
        return _weekdays(rule)
    if kind is Kind.MONTHLY and rule.nth:
        if rule.days:
            raise ScheduleError(
                "A monthly schedule takes days of the month or a weekday; choose one of them."
            )
        problem = "A weekday's place in the month is first to fifth, or last; choose one of those."
        return {"nth": _chosen(rule.nth, (LAST, *range(1, 6)), problem)} | _weekdays(rule)
    problem = "The schedule needs a day of the month; choose from 1 to 31, or the last."
    days = {"days": _chosen(rule.days, (LAST, *range(1, 32)), problem)}
    if kind is Kind.MONTHLY:
        return days
    if not _among(rule.month, range(1, 13)):
        raise ScheduleError("A yearly schedule needs a month; choose one.")
    return days | {"month": rule.month}


def _weekdays(rule: "Rule") -> dict[str, Any]:
    problem = "The schedule needs a day of the week; choose from Monday to Sunday."
    return {"weekdays": _chosen(rule.weekdays, ALL_WEEK, problem)}


def _chosen(values: Iterable[int], allowed: Collection[int], problem: str) -> tuple[int, ...]:
    if not values or not all(_among(value, allowed) for value in values):
        raise ScheduleError(problem)
    return tuple(sorted(set(values)))


def _among(value: object, allowed: Collection[int]) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and int(value) in allowed

"""The days on which a daily, weekly, monthly or yearly rule is due."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

from scheduler.rules.kinds import LAST, Kind

if TYPE_CHECKING:
    from scheduler.rules.rule import Rule


def longest(month: int) -> int:
    """The most days this month ever has."""
    return monthrange(2000, month)[1]


def month_number(day: date) -> int:
    return day.year * 12 + day.month - 1


def clamped_days(month: int, days: Sequence[int]) -> list[date]:
    """These days of a numbered month, where one beyond its end means its last."""
    year, index = divmod(month, 12)
    length = monthrange(year, index + 1)[1]
    return sorted({date(year, index + 1, length if day == LAST else min(day, length)) for day in days})


def nth_days(month: int, nth: Sequence[int], weekdays: Sequence[int]) -> list[date]:
    """The nth days of a numbered month, counting only those that are among `weekdays`."""
    year, index = divmod(month, 12)
    first, length = monthrange(year, index + 1)
    among = [day + 1 for day in range(length) if (first + day) % 7 in weekdays]
    return sorted({date(year, index + 1, among[n if n == LAST else n - 1]) for n in nth if n <= len(among)})


def due_days(rule: "Rule", first: date, last: date, anchor: date | None) -> Iterator[date]:
    """The due days from `first` to `last`. With no anchor, `every` is ignored."""
    period, end, step = _period_of(rule.kind, first), _period_of(rule.kind, last), 1
    if anchor:
        step = rule.every
        period += (_period_of(rule.kind, anchor) - period) % step
    for number in range(period, end + 1, step):
        yield from (day for day in _days_in(rule, number) if first <= day <= last)


def _period_of(kind: Kind, day: date) -> int:
    """The serial number of the day, week (from Monday), month or year."""
    if kind is Kind.DAILY:
        return day.toordinal()
    if kind is Kind.WEEKLY:
        return (day.toordinal() - 1) // 7
    return month_number(day) if kind is Kind.MONTHLY else day.year


def _days_in(rule: "Rule", period: int) -> list[date]:
    if rule.kind is Kind.DAILY:
        return [date.fromordinal(period)]
    if rule.kind is Kind.WEEKLY:
        return [date.fromordinal(period * 7 + 1 + weekday) for weekday in rule.weekdays]
    if rule.month:
        return clamped_days(period * 12 + rule.month - 1, rule.days)
    return nth_days(period, rule.nth, rule.weekdays) if rule.nth else clamped_days(period, rule.days)

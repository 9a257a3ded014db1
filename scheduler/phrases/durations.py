"""Lengths of time. Months and days follow the calendar; seconds are elapsed time."""

import re
from datetime import date
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from scheduler.phrases.vocabulary import UNIT
from scheduler.rules import ScheduleError
from scheduler.rules.days import clamped_days, month_number
from scheduler.rules.wallclock import DAY, YEARS

_AMOUNT = rf"(?:\d*\.)?\d+ {UNIT}"
# The tail is for "1h30".
DURATION = rf"{_AMOUNT}(?:(?:, |and )?{_AMOUNT})*(?:(?<=hour )\d\d (?=$|, ))?"

SECONDS_IN = {"sec": 1, "min": 60, "hour": 3600}
DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_RISING = [*SECONDS_IN, *DAYS_IN, *MONTHS_IN]


class Duration(NamedTuple):
    months: int
    days: int
    seconds: float

    def after(self, day: date) -> date:
        """The day this many months and days later."""
        same_day = clamped_days(month_number(day) + self.months, [day.day])[0]
        return date.fromordinal(same_day.toordinal() + self.days)


def amounts_in(text: str) -> list[tuple[Fraction, str]]:
    found = re.findall(r"([\d.]+) ([a-z]*)", text)
    return [(Fraction(number), unit or "min") for number, unit in found]


def read_duration(text: str) -> Duration:
    amounts = amounts_in(text)
    if any(_RISING.index(a) <= _RISING.index(b) for (_, a), (_, b) in pairwise(amounts)):
        raise ScheduleError("That length of time is unclear; write it largest unit first, as in “1h 30m”.")
    months, days, seconds = (
        sum((number * sizes.get(unit, 0) for number, unit in amounts), Fraction())
        for sizes in (MONTHS_IN, DAYS_IN, SECONDS_IN)
    )
    if months / 12 + (days + seconds / DAY) / 365 > len(YEARS):
        raise ScheduleError(f"That is too long a time; choose one that ends by {YEARS[-1]}.")
    if months % 1:
        raise ScheduleError("Part of a month has no fixed length; give it in days or weeks.")
    if days % 1 and amounts[-1][1] != "day":
        raise ScheduleError("Part of a week is unclear; give it in days.")
    return Duration(int(months), int(days), float(seconds + days % 1 * DAY))

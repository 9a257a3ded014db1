"""From the clock on the wall to instants.

A skipped time means the end of the gap, and a repeated time means its first pass.
"""

from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY = 86_400
TICK = timedelta(microseconds=1)  # Turns "after" into "at or after".
# Wide enough for any real schedule, and far from where datetime arithmetic overflows.
YEARS = range(1970, 2200)


def seconds_of(clock: time) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second


def time_at(seconds: int) -> time:
    return time(seconds // 3600 % 24, seconds // 60 % 60, seconds % 60)


def wall_at(day: date, seconds: int = 0) -> datetime:
    """The naive reading of the clock, so many clock seconds into a day."""
    return datetime.combine(day, time()) + timedelta(seconds=seconds)


def wall_of(moment: datetime, zone: ZoneInfo) -> datetime:
    return moment.astimezone(zone).replace(tzinfo=None, fold=0)


def passes(wall: datetime, zone: ZoneInfo) -> tuple[datetime, ...]:
    """Each instant at which the clock shows this: none in a gap, two in a repeat."""
    first, second = _both_folds(wall, zone)
    if first == second:
        return (first,)
    return (first, second) if first < second else ()


def instant_of(wall: datetime, zone: ZoneInfo) -> datetime:
    """The first instant at which the clock shows this or later."""
    if real := passes(wall, zone):
        return real[0]
    late, early = _both_folds(wall.replace(microsecond=0), zone)
    gap = range(int((late - early).total_seconds()) + 1)
    step = bisect_left(gap, wall, key=lambda seconds: wall_of(early + timedelta(seconds=seconds), zone))
    return early + timedelta(seconds=step)


def _both_folds(wall: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    return (
        wall.replace(tzinfo=zone, fold=0).astimezone(UTC),
        wall.replace(tzinfo=zone, fold=1).astimezone(UTC),
    )

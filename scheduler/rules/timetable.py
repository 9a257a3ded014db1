"""The due times of a rule, found by arithmetic so that the distance from its start costs nothing."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from scheduler.rules.cron import Cron
from scheduler.rules.days import due_days
from scheduler.rules.kinds import Kind
from scheduler.rules.wallclock import DAY, TICK, YEARS, instant_of, passes, seconds_of, wall_at

if TYPE_CHECKING:
    from scheduler.rules.rule import Rule

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_LAST_DAY = date(YEARS[-1], 12, 31)
_END_OF_DAY = time(23, 59, 59, fold=1)


@lru_cache(maxsize=1024)  # Rules are rebuilt from the database often, and a count takes a walk to place.
def timetable_of(rule: "Rule") -> "Elapsed | OnTheClock":
    return Elapsed(rule) if rule.kind in (Kind.ONCE, Kind.INTERVAL) else OnTheClock(rule)


class Elapsed:
    """Evenly spaced instants. A one-off is a series of one."""

    def __init__(self, rule: "Rule") -> None:
        self.start = rule.start
        self.step = timedelta(seconds=rule.every * rule.unit.seconds)
        end = instant_of(wall_at(rule.until or _LAST_DAY, DAY), ZoneInfo(rule.zone))
        fitting = (end - TICK - self.start) // self.step + 1
        self.total = 1 if rule.kind is Kind.ONCE else min(fitting, rule.count or fitting)

    def next_after(self, moment: datetime) -> datetime | None:
        index = self._passed(moment)
        return self.start + index * self.step if index < self.total else None

    def later(self, first: datetime, now: datetime) -> tuple[int, datetime]:
        """How many due times lie in (first, now], and the last of them, or else `first`."""
        passed = min(self._passed(now), self.total)
        number = passed - self._passed(first)
        return (number, self.start + (passed - 1) * self.step) if number > 0 else (0, first)

    def _passed(self, moment: datetime) -> int:
        return max(0, (moment - self.start) // self.step + 1)


class OnTheClock:
    """Times of day on chosen days. Instants are whole Unix seconds here, and are counted a day at a time."""

    def __init__(self, rule: "Rule") -> None:
        self.rule = rule
        self.zone = ZoneInfo(rule.zone)
        self.cron = Cron(rule.cron) if rule.cron else None
        self.seconds = self.cron.seconds() if self.cron else [seconds_of(clock) for clock in rule.times]
        self.before = _stamp(rule.start - TICK)
        self.last = _stamp(datetime.combine(_LAST_DAY, time(), UTC)) + 2 * DAY
        self.changed_day: tuple[date, list[int]] | None = None
        self.anchor: date | None = None
        if rule.every > 1:
            self.anchor = next((day for day, _, _ in self._days_after(self.before)), None)
        if rule.count:
            self.last = self._nth(rule.count)

    def next_after(self, moment: datetime) -> datetime | None:
        for _, base, offsets in self._days_after(_stamp(moment)):
            return _moment(base + offsets[0]) if base + offsets[0] <= self.last else None
        return None

    def later(self, first: datetime, now: datetime) -> tuple[int, datetime]:
        """How many due times lie in (first, now], and the last of them, or else `first`."""
        end, number, last = min(_stamp(now), self.last), 0, first
        for _, base, offsets in self._days_after(_stamp(first)):
            passed = bisect_right(offsets, end - base)
            if not passed:
                break
            number, last = number + passed, _moment(base + offsets[passed - 1])
        return number, last

    def _nth(self, count: int) -> int:
        for _, base, offsets in self._days_after(self.before):
            if count <= len(offsets):
                return base + offsets[count - 1]
            count -= len(offsets)
        return self.last

    def _days_after(self, after: int) -> Iterator[tuple[date, int, Sequence[int]]]:
        """Each day with due times later than `after`, and those times as offsets from a base."""
        after = max(after, self.before)
        if after >= self.last:
            return
        for day in self._days_from(datetime.fromtimestamp(after, self.zone).date()):
            base, offsets = self._times_on(day)
            if offsets := offsets[bisect_right(offsets, after - base) :]:
                yield day, base, offsets
                # A gap that ends at midnight can put one instant in two days.
                after = base + offsets[-1]

    def _days_from(self, first: date) -> Iterator[date]:
        last = self.rule.until or _LAST_DAY
        if not self.cron:
            return due_days(self.rule, first, last, self.anchor)
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
        return filter(self.cron.matches, days)

    def _times_on(self, day: date) -> tuple[int, Sequence[int]]:
        midnight = datetime.combine(day, time(), self.zone)
        if midnight.utcoffset() == datetime.combine(day, _END_OF_DAY, self.zone).utcoffset():
            return _stamp(midnight), self.seconds
        # The clock changes on this day, so each time is placed singly. That is slow enough to remember.
        known = self.changed_day
        if not known or known[0] != day:
            stamps = {_stamp(due) for at in self.seconds for due in self._instants(wall_at(day, at))}
            known = self.changed_day = day, sorted(stamps)
        return 0, known[1]

    def _instants(self, wall: datetime) -> tuple[datetime, ...]:
        if self.cron and self.cron.keeps_pace:
            return passes(wall, self.zone)
        return (instant_of(wall, self.zone),)


def _stamp(moment: datetime) -> int:
    return (moment - _EPOCH) // _SECOND


def _moment(stamp: int) -> datetime:
    return _EPOCH + stamp * _SECOND

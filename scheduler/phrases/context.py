"""One attempt at reading a phrase: where and when it was typed, and what was assumed on the way."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from scheduler.rules import ScheduleError
from scheduler.rules.fields import OUT_OF_RANGE
from scheduler.rules.wallclock import YEARS, instant_of, passes, wall_at, wall_of
from scheduler.rules.wording import clock_text

T = TypeVar("T")


class Context:
    def __init__(self, zone: str, now: datetime, picks: Sequence[int]) -> None:
        self.zone = zone
        self.clock = ZoneInfo(zone)
        self.now = now
        # Rules start here, so that a time due this very instant neither anchors nor uses up a run.
        self.soon = now.replace(microsecond=0) + timedelta(seconds=1)
        self.wall = wall_of(now, self.clock)
        self.today = self.wall.date()
        self.assumed: list[str] = []
        self.picks = list(picks)
        self.forks = 0

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumed:
            self.assumed.append(sentence)

    def either(self, first: tuple[T, str], second: tuple[T, str]) -> T:
        """One of two readings, each a value and what it assumes. The parser comes back for the other."""
        if self.forks == len(self.picks):
            self.picks.append(0)
        value, sentence = (first, second)[self.picks[self.forks]]
        self.forks += 1
        self.assume(sentence)
        return value

    def day_of(self, moment: datetime) -> date:
        return wall_of(moment, self.clock).date()

    def midnight(self, day: date) -> datetime:
        return instant_of(wall_at(day), self.clock)

    def instant(self, wall: datetime) -> datetime:
        """The instant of a clock reading, with a note if the clocks change then."""
        if wall.year not in YEARS:
            raise ScheduleError(OUT_OF_RANGE)
        moment = instant_of(wall, self.clock)
        typed, real = clock_text(wall.time()), clock_text(wall_of(moment, self.clock).time())
        if typed != real:
            self.assume(f"The clocks skip {typed} that day, so it means {real}.")
        elif len(passes(wall, self.clock)) > 1:
            self.assume(f"The clocks show {typed} twice that day; it means the first.")
        return moment

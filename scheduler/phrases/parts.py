"""The parts of a phrase. Each is said at most once and must be used, so no word is lost on the way."""

from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from scheduler.phrases.durations import Duration
from scheduler.rules import ScheduleError

T = TypeVar("T")


class Clock(NamedTuple):
    """A time of day as typed, before it is known which half of the day it is in."""

    hour: int
    seconds: int  # After the hour; negative for "quarter to".
    half: str  # "am", "pm", "midnight", a part of the day, or "".
    exact: bool  # Written as on the 24-hour clock.


class Period(NamedTuple):
    every: int
    unit: str  # "day", "week", "month", "quarter" or "year".


class Slot(Generic[T]):
    def __init__(self, parts: "Parts") -> None:
        self._parts = parts
        self.value: T | None = None
        self.typed = ""
        self.used = False

    def __bool__(self) -> bool:
        return self.value is not None

    def fill(self, value: T) -> None:
        if self:
            raise ScheduleError(
                f"“{self.typed}” and “{self._parts.typed}” cannot share a schedule; "
                "keep one, or make a task for each."
            )
        self.value, self.typed = value, self._parts.typed

    def take(self) -> T | None:
        self.used = True
        return self.value

    def adopt(self, other: "Slot[T]") -> None:
        self.value, self.typed = other.value, other.typed
        other.value = None


class Parts:
    def __init__(self) -> None:
        self.typed = ""  # The words being read, for the slots to quote.
        # How often.
        self.cron = Slot[str](self)
        self.repeats = False
        self.period = Slot[Period](self)
        self.step = Slot[int](self)  # Elapsed seconds.
        self.frequency = Slot[int](self)  # Runs in each period: "twice a day".
        self.of_month = Slot[bool](self)  # "of the month", with no "every".
        # Which days.
        self.weekdays = Slot[tuple[int, ...]](self)
        self.excepted = Slot[tuple[int, ...]](self)
        self.days = Slot[tuple[int, ...]](self)
        self.nth = Slot[tuple[int, ...]](self)
        self.month = Slot[int](self)
        self.year = Slot[int](self)
        self.days_ahead = Slot[int](self)
        self.weeks_ahead = Slot[int](self)
        self.months_ahead = Slot[int](self)
        self.which = Slot[str](self)  # "this" or "next", before a weekday.
        self.delay = Slot[Duration](self)
        self.delay_follows_day = False  # "A week from Friday".
        self.instant = Slot[datetime](self)
        # What time.
        self.clocks = Slot[tuple[Clock, ...]](self)
        self.day_parts = Slot[tuple[str, ...]](self)
        self.window = Slot[tuple[Clock, Clock]](self)
        self.minutes = Slot[tuple[int, ...]](self)  # Past each hour.
        # From when, and for how long.
        self.start = Slot[Parts](self)
        self.until = Slot[Parts](self)
        self.length = Slot[Duration](self)
        self.count = Slot[int](self)
        self.count_is_plain = False  # "for 3 runs", where "3 times" might mean each day.

    @property
    def has_time(self) -> bool:
        return bool(self.clocks or self.day_parts)

    @property
    def has_several_times(self) -> bool:
        return len(self.clocks.value or ()) > 1 or len(self.day_parts.value or ()) > 1

    @property
    def has_day(self) -> bool:
        return bool(self.days or self.weekdays or self.days_ahead)

    def check_all_used(self) -> None:
        for slot in vars(self).values():
            if not isinstance(slot, Slot) or not slot:
                continue
            if not slot.used:
                raise ScheduleError(f"“{slot.typed}” does not fit with the rest; remove it or reword it.")
            if isinstance(slot.value, Parts):
                slot.value.check_all_used()

"""The explicit schedule that a task stores."""

from dataclasses import dataclass, fields, replace
from datetime import UTC, date, datetime, time
from typing import Any, Self
from zoneinfo import ZoneInfo

from scheduler.rules.errors import ScheduleError
from scheduler.rules.fields import checked_fields
from scheduler.rules.kinds import Kind, Unit
from scheduler.rules.timetable import timetable_of
from scheduler.rules.wallclock import instant_of, wall_of
from scheduler.rules.wording import clock_text, describe
from scheduler.rules.zones import zone_named


@dataclass(frozen=True, kw_only=True)
class Rule:
    """When a task is due. Making one checks it, and resets the fields that its kind does not use."""

    kind: Kind
    zone: str
    # Held in UTC. ONCE: the time. INTERVAL: the first due time. Others: nothing is due before it,
    # and the first matching time at or after it anchors `every` and `count`.
    start: datetime
    every: int = 1
    unit: Unit = Unit.MINUTES
    times: tuple[time, ...] = ()
    weekdays: tuple[int, ...] = ()  # 0 is Monday.
    days: tuple[int, ...] = ()  # Clamped to a shorter month; -1 is the last day.
    nth: tuple[int, ...] = ()  # The nth day of the month that is any of `weekdays`; -1 is the last.
    month: int | None = None
    cron: str = ""
    until: date | None = None  # Inclusive, in the zone.
    count: int | None = None  # Due times in all, counted from the start.

    def __post_init__(self) -> None:
        used = checked_fields(self)
        for field in fields(self):
            object.__setattr__(self, field.name, used.get(field.name, field.default))

    @property
    def recurring(self) -> bool:
        return self.kind is not Kind.ONCE

    def next_after(self, moment: datetime) -> datetime | None:
        """The first due time strictly later than `moment`, in UTC."""
        return timetable_of(self).next_after(moment)

    def upcoming(self, moment: datetime, count: int) -> list[datetime]:
        """The next `count` due times, or as many as are left."""
        found: list[datetime] = []
        while len(found) < count and (due := self.next_after(found[-1] if found else moment)):
            found.append(due)
        return found

    def span(self, first: datetime, now: datetime) -> tuple[int, datetime]:
        """How many due times lie from the due time `first` to `now`, both included, and the last of them."""
        later, last = timetable_of(self).later(first, now)
        return later + 1, last.astimezone(UTC)

    def describe(self) -> str:
        """The rule in plain words, without its zone."""
        return describe(self)

    def moved_to(self, zone: str) -> Self:
        """The same wall-clock times in another zone. An interval keeps its instants."""
        zone = zone_named(zone)
        if self.kind is Kind.INTERVAL or zone == self.zone:
            return replace(self, zone=zone)
        wall = wall_of(self.start, ZoneInfo(self.zone))
        return replace(self, zone=zone, start=instant_of(wall, ZoneInfo(zone)))

    def to_json(self) -> dict[str, Any]:
        """The stored form: the fields in use, by name. Databases hold it, so it may only be added to."""
        used = checked_fields(self)
        return {name: _stored(value) for name, value in used.items() if value is not None}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        try:
            values = {**data, "start": datetime.fromisoformat(data["start"])}
            values["times"] = tuple(time.fromisoformat(clock) for clock in data.get("times", ()))
            values["until"] = None if data.get("until") is None else date.fromisoformat(data["until"])
            return cls(**values)
        except ScheduleError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise ScheduleError("The stored schedule cannot be read; enter it again.") from error


def _stored(value: object) -> object:
    if isinstance(value, tuple):
        return [_stored(item) for item in value]
    if isinstance(value, time):
        return clock_text(value)
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, str) else value

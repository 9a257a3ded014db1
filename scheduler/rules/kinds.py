"""The kinds of rule, and the values their fields share."""

from enum import StrEnum

LAST = -1  # In `days` and `nth`: the last one of the month.
WORKING_DAYS = (0, 1, 2, 3, 4)
WEEKEND = (5, 6)
ALL_WEEK = WORKING_DAYS + WEEKEND


class Kind(StrEnum):
    ONCE = "once"
    INTERVAL = "interval"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    YEARLY = "yearly"
    CRON = "cron"


class Unit(StrEnum):
    """Units of elapsed time. Days and longer follow the wall clock, so they are kinds."""

    SECONDS = "seconds"
    MINUTES = "minutes"
    HOURS = "hours"

    @property
    def seconds(self) -> int:
        return {"seconds": 1, "minutes": 60, "hours": 3600}[self]

    @classmethod
    def fitting(cls, seconds: int) -> tuple[int, "Unit"]:
        """The same length in the largest unit that divides it."""
        unit = next(unit for unit in reversed(cls) if seconds % unit.seconds == 0)
        return seconds // unit.seconds, unit

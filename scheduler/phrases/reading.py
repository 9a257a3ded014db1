"""What a phrase turned out to mean."""

from dataclasses import dataclass

from scheduler.rules import Rule, ScheduleError
from scheduler.rules.wording import listed


@dataclass(frozen=True)
class Reading:
    rule: Rule
    assumed: tuple[str, ...]  # Short sentences, such as "Morning means 08:00."
    text: str  # A phrase that gives this rule and no other.


class Ambiguous(ScheduleError):
    """The phrase has more than one real reading."""

    def __init__(self, readings: tuple[Reading, ...]) -> None:
        super().__init__(readings)
        self.readings = readings

    def __str__(self) -> str:
        choices = listed([f"“{reading.text}”" for reading in self.readings], "or")
        return f"That could mean {choices}; choose one."

"""The next 24 hours as one lane for each task. Positions are percentages of the width."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from scheduler.models import Task

LENGTH = timedelta(hours=24)
# The width of a mark. Closer times merge into a band, and the drawing moves on only this often.
GRAIN = timedelta(minutes=15)
MARKS = LENGTH // GRAIN + 1
HOURS_APART = 4


@dataclass(frozen=True)
class Lane:
    task: Task
    times: int
    bands: list[tuple[float, float]]  # left and width


class Timeline:
    def __init__(self, now: datetime) -> None:
        self.start = now - (now - now.replace(minute=0, second=0, microsecond=0)) % GRAIN
        self.end = now + LENGTH

    def hours(self) -> list[tuple[float, str]]:
        """Where the axis is labelled, clear of both ends."""
        moments = ((mark, timezone.localtime(self.start + mark * GRAIN)) for mark in range(16, MARKS - 6))
        return [
            (_percent(mark), f"{local:%H:%M}" if local.hour else f"{local:%a}")
            for mark, local in moments
            if not local.minute and not local.hour % HOURS_APART
        ]

    def lane(self, task: Task) -> Lane:
        rule, first = task.rule, task.next_run_at
        assert first
        bands: list[list[int]] = []
        due: datetime | None = first
        while due and due <= self.end:
            mark = max(0, (due - self.start) // GRAIN)
            if bands and bands[-1][1] == mark:
                bands[-1][1] += 1
            else:
                bands.append([mark, mark + 1])
            due = rule.next_after(self.start + (mark + 1) * GRAIN - timedelta(microseconds=1))
        times, _ = rule.span(first, self.end)
        return Lane(task, times, [(_percent(left), _percent(right - left)) for left, right in bands])


def _percent(marks: int) -> float:
    return round(100 * marks / MARKS, 2)

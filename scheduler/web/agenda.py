"""What a calendar shows for each day: records for the past, and due times for what is to come."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from django.db.models import F, QuerySet
from django.utils import timezone

from assistant.models import Run
from scheduler.models import Task
from scheduler.rules import Rule

MOST_TASKS = 60
MOST_RUNS = 4000
# A task that is due more often than this in a day would fill every cell, so it is named once instead.
OFTEN = 12
DAY, TICK = timedelta(days=1), timedelta(microseconds=1)
# Of one task's runs on one day, the one that is shown is the most worrying.
CONCERN: list[str] = [
    Run.Status.SKIPPED,
    Run.Status.CANCELLED,
    Run.Status.SUCCEEDED,
    *Run.OPEN,
    *Run.FAILURES,
]


@dataclass
class Entry:
    """One task's runs, or else its due times, on one day."""

    title: str
    url: str
    at: datetime  # the first of them
    times: int
    status: str = ""  # blank for what is still to come

    @property
    def failed(self) -> bool:
        return self.status in Run.FAILURES

    @property
    def clock(self) -> str:
        return f"{self.at:%H:%M}"


@dataclass
class Day:
    date: date
    entries: list[Entry] = field(default_factory=list)


class Agenda:
    def __init__(self, tasks: QuerySet[Task], first: date, length: int) -> None:
        self.zone = timezone.get_current_timezone()
        self.days = {day: Day(day) for day in (first + DAY * number for number in range(length))}
        self.start, self.end = _midnight(first, self.zone), _midnight(first + DAY * length, self.zone)
        soonest = tasks.order_by(F("next_run_at").asc(nulls_last=True), "-pk")
        chosen = list(soonest.only("title", "scope", "schedule", "next_run_at")[: MOST_TASKS + 1])
        self.more_tasks = len(chosen) > MOST_TASKS
        self.frequent = [task for task in chosen[:MOST_TASKS] if _is_frequent(task.rule)]
        drawn = [task for task in chosen[:MOST_TASKS] if task not in self.frequent]
        self.more_runs = self._add_runs({task.scope_id: task for task in drawn})
        for task in drawn:
            if task.next_run_at:
                url, since = task.get_absolute_url(), max(task.next_run_at, self.start)
                for due, times in _due_by_day(task.rule, since, self.end, self.zone):
                    self.days[due.date()].entries.append(Entry(task.title, url, due, times))
        for day in self.days.values():
            day.entries.sort(key=lambda entry: (entry.at, entry.title))

    def _add_runs(self, tasks: dict[int, Task]) -> bool:
        """Returns whether older ones were left out."""
        runs = Run.objects.filter(conversation__in=tasks, due_at__gte=self.start, due_at__lt=self.end)
        rows = list(
            runs.order_by("-due_at").values_list("conversation", "due_at", "status", "pk")[:MOST_RUNS]
        )
        together = defaultdict(list)
        for scope, due, status, pk in rows:
            local = due.astimezone(self.zone)
            together[scope, local.date()].append((local, status, pk))
        for (scope, day), same in together.items():
            _, status, pk = max(same, key=lambda run: CONCERN.index(run[1]))
            url = Run(pk=pk).get_absolute_url()
            self.days[day].entries.append(Entry(tasks[scope].title, url, same[-1][0], len(same), status))
        return len(rows) == MOST_RUNS


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone)


def _is_frequent(rule: Rule) -> bool:
    first = rule.next_after(rule.start - TICK)
    return bool(first and rule.span(first, first + DAY - TICK)[0] > OFTEN)


@lru_cache(maxsize=4 * MOST_TASKS)  # A live page is drawn again on every change.
def _due_by_day(rule: Rule, since: datetime, end: datetime, zone: tzinfo) -> list[tuple[datetime, int]]:
    """The first due time of each day that has one, and how many it has."""
    found = []
    due = rule.next_after(since - TICK)
    while due and due < end:
        local = due.astimezone(zone)
        times, last = rule.span(due, _midnight(local.date() + DAY, zone) - TICK)
        found.append((local, times))
        due = rule.next_after(last)
    return found

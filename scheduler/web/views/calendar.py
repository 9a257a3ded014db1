from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from assistant.web import live
from assistant.web.live import Piece
from scheduler.web import agenda
from scheduler.web.agenda import DAY, Agenda
from scheduler.web.task_filters import TaskFilters

MOST_IN_A_CELL = 4  # of a month


@live.page
def pieces(query: str) -> Iterator[Piece]:
    filters, today = TaskFilters(query), timezone.localdate()
    day, monthly = filters.asked.get("day", today), filters.asked.get("span") == "month"
    if monthly:
        first = day.replace(day=1)
        after = (first + 31 * DAY).replace(day=1)
    else:
        first = day - timedelta(day.weekday())
        after = first + 7 * DAY
    shown = Agenda(filters.tasks(), first, (after - first).days)
    days_of = Counter(entry.title for each in shown.days.values() for entry in each.entries)
    cells = []
    for each in shown.days.values():
        entries = each.entries
        if monthly and len(entries) > MOST_IN_A_CELL:
            # What happens every day is the first to be left out, and a failure is the last.
            kept = sorted(entries, key=lambda entry: (not entry.failed, days_of[entry.title]))
            entries = sorted(kept[: MOST_IN_A_CELL - 1], key=lambda entry: entry.at)
        week = filters.link(span="week", day=each.date)
        cells.append(
            {"date": each.date, "entries": entries, "more": len(each.entries) - len(entries), "week": week}
        )
    context = {
        "agenda": shown,
        "cells": cells,
        "monthly": monthly,
        "first": first,
        "last": after - DAY,
        "today": today,
        "zone": timezone.get_current_timezone_name(),
        "back": filters.link(day=first - DAY),
        "now": filters.link(day=None),
        "on": filters.link(day=after),
        "most_tasks": agenda.MOST_TASKS,
    }
    yield Piece("calendar", "scheduler/calendar_days.html", context)


def page(request: HttpRequest) -> HttpResponse:
    filters = TaskFilters(query := request.GET.urlencode())
    context = {"filters": filters, "view": filters.asked.get("span", "week")}
    return live.render(request, "scheduler/tasks.html", pieces, context, query=query)

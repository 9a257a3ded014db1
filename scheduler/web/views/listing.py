import json
from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import F
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assistant import wording
from assistant.web import live
from assistant.web.actions import explain
from assistant.web.live import Piece
from scheduler import crontab_import, transfer
from scheduler.web import outcomes
from scheduler.web.starters import STARTERS
from scheduler.web.task_filters import TaskFilters
from scheduler.web.views import crontabs, overview

PAGE = 30
STRIP = 14
ORDERS: dict[str, Any] = {"next": F("next_run_at").asc(nulls_last=True), "title": Lower("title")}


@live.page
def pieces(query: str) -> Iterator[Piece]:
    yield from overview.zone_changes()
    filters = TaskFilters(query)
    number, order = filters.asked.get("page", 1), filters.asked.get("order")
    ordered = filters.tasks().order_by(*([ORDERS[order]] if order else []), "-pk")
    found = list(ordered[(number - 1) * PAGE : number * PAGE + 1])
    recent = outcomes.recent(found[:PAGE], STRIP)
    context = {
        "rows": [(task, recent[task.scope_id]) for task in found[:PAGE]],
        "narrowed": filters.narrowed or number > 1,
        "starters": STARTERS,
        "back": filters.link(page=number - 1) if number > 1 else "",
        "on": filters.link(page=number + 1) if len(found) > PAGE else "",
    }
    yield Piece("tasks", "scheduler/task_page.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    query = request.GET.urlencode()
    context = {"filters": TaskFilters(query), "view": "list"}
    return live.render(request, "scheduler/tasks.html", pieces, context, query=query)


def export(request: HttpRequest) -> HttpResponse:
    return HttpResponse(
        json.dumps(transfer.export(), indent=2, ensure_ascii=False) + "\n",
        content_type="application/json",
        headers={"Content-Disposition": 'attachment; filename="nightdesk-tasks.json"'},
    )


def load(request: HttpRequest) -> HttpResponse:
    problem = "Choose a file to import." if request.method == "POST" else ""
    if upload := request.FILES.get("file"):
        data = upload.read(transfer.LARGEST_FILE + 1)
        if (text := crontab_import.text_of(data)) is not None:
            return crontabs.show(request, {"text": text[: crontab_import.LARGEST_FILE + 1]})
        try:
            made = transfer.load(data)
        except ValidationError as error:
            problem = explain(error)
        else:
            messages.success(request, f"Imported {wording.counted(len(made), 'task')}.")
            return redirect("tasks")
    return render(request, "scheduler/import.html", {"problem": problem})

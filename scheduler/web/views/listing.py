import json
from collections.abc import Iterator

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assistant import wording
from assistant.web import live
from assistant.web.actions import explain
from assistant.web.live import Piece
from scheduler import crontab_import, transfer
from scheduler.models import Task
from scheduler.web import outcomes
from scheduler.web.views import crontabs, overview

PAGE = 30


@live.page
def pieces(number: str) -> Iterator[Piece]:
    yield from overview.zone_changes()
    page = Paginator(outcomes.with_last(Task.objects.order_by("-pk")), PAGE).get_page(number)
    yield Piece("tasks", "scheduler/task_page.html", {"page": page})


def listing(request: HttpRequest) -> HttpResponse:
    return live.render(request, "scheduler/tasks.html", pieces, number=request.GET.get("page", ""))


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

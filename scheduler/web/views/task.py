"""One task's page, and what can be done from it."""

from collections.abc import Iterator

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assistant.agent import context, grants
from assistant.chat import notices
from assistant.models import Pause
from assistant.web import live
from assistant.web.actions import action
from assistant.web.live import Piece
from assistant.web.views.pauses import card
from scheduler import summary, tasks
from scheduler.models import Snooze, Task
from scheduler.web import plots
from scheduler.web.when import TIMES_SHOWN

MOST_LISTED = 6
MOST_OPEN = 10


def _task(pk: int) -> Task:
    return get_object_or_404(Task.objects.select_related("scope"), pk=pk)


@live.page
def pieces(pk: int) -> Iterator[Piece]:
    task = _task(pk)
    scope, due = task.scope, task.next_run_at
    yield Piece("heading", "scheduler/task_heading.html", {"task": task})
    # Ordered by id alone, SQLite would walk the task's whole history.
    for run in scope.runs.all().open().order_by("status", "pk")[:MOST_OPEN]:
        yield Piece(f"open-{run.pk}", "scheduler/task_open_run.html", {"run": run}, "open")
    for pause in Pause.objects.open().filter(run__conversation=scope).select_related("run")[:MOST_OPEN]:
        yield card(pause, "open")
    times = [due, *task.rule.upcoming(due, TIMES_SHOWN - 1)] if due else []
    yield Piece("schedule", "scheduler/task_schedule.html", {"task": task, "times": times})
    latest = list(scope.runs.order_by("-pk")[: plots.MOST_RUNS])
    history: dict[str, object] = {"task": task, "runs": latest[:MOST_LISTED]}
    if len(latest) > 1:
        history |= {"plots": plots.of(latest[::-1]), "since": latest[-1].due_at}
    yield Piece("history", "scheduler/task_history.html", history)
    yield Piece("facts", "scheduler/task_facts.html", {"task": task, "audience": notices.audience_of(scope)})
    if not task.is_reminder:
        yield Piece("grants", "scheduler/task_grants.html", {"task": task, "grants": scope.grants.all()})
    if task.shared_context:
        remembered = {"task": task, "context": context.of(scope), "cap": context.CAP}
        yield Piece("context", "scheduler/task_context.html", remembered)


def page(request: HttpRequest, pk: int) -> HttpResponse:
    return live.render(request, "scheduler/task.html", pieces, {"task": _task(pk)}, pk=pk)


@action
def enable(request: HttpRequest, pk: int) -> str:
    tasks.enable(task := _task(pk))
    return f"Enabled. {summary.upcoming(task)}"


@action
def disable(request: HttpRequest, pk: int) -> str:
    tasks.disable(task := _task(pk))
    return summary.upcoming(task)


@action
def run_now(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(tasks.run_now(_task(pk)))


@action
def revoke(request: HttpRequest, pk: int) -> str:
    task = _task(pk)
    tasks.save(task, allow=grants.held_by(task.scope) - {request.POST.get("name", "")})
    return "Revoked. It holds at once, even for a run in progress."


@action
def reset_context(request: HttpRequest, pk: int) -> str:
    context.reset(_task(pk).scope)
    return "The next run starts afresh."


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    task = _task(pk)
    if request.method == "POST":
        tasks.delete(task)
        messages.success(request, f"Deleted “{task.title}”.")
        return redirect("tasks")
    affected = {
        "task": task,
        "open_runs": task.scope.runs.all().open(),
        "snoozes": Snooze.objects.filter(run__conversation=task.scope, pending=True).count(),
        "grants": task.scope.grants.count(),
        "records": task.scope.runs.count(),
    }
    return render(request, "scheduler/delete.html", affected)

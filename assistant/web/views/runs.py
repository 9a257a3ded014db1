from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.module_loading import import_string

from assistant import plugins, receipts, runs
from assistant.chat import turns
from assistant.models import Run
from assistant.runtime import queue
from assistant.todos import TodoList
from assistant.web import live
from assistant.web.actions import action
from assistant.web.live import Piece
from assistant.web.views import todos
from assistant.web.views.pauses import card


@live.page
def record_pieces(pk: int, cursor: int) -> Iterator[Piece]:
    run = get_object_or_404(Run.objects.select_related("conversation"), pk=pk)
    chat = run.conversation
    context = {"run": run, "source": plugins.sponsor_of(chat) if chat.is_scope else chat}
    for name in ("heading", "outcome", "facts"):
        yield Piece(name, f"assistant/run_{name}.html", context)
    for panel in plugins.run_panels:
        yield from import_string(panel)(run)
    if run.uses_model:
        yield from todos.pieces(TodoList.of(run))
        if (done := receipts.of(run)) or (run.started_at and not run.is_open):
            yield Piece("receipts", "assistant/run_receipts.html", {"receipts": done})
    for pause in run.pauses.all():
        yield card(pause, "cards")
    for event in run.events.filter(seq__gt=cursor):
        yield Piece("event", "assistant/run_event.html", {"event": event, "run": run}, "events", event.seq)
    if run.draft:
        yield Piece("draft", "assistant/run_draft.html", context)


def record(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=pk)
    if run.status == Run.Status.WAITING:
        queue.warm_runner()
    return live.render(request, "assistant/run.html", record_pieces, {"run": run}, pk=pk, cursor=0)


@action
def cancel(request: HttpRequest, pk: int) -> None:
    runs.cancel(get_object_or_404(Run, pk=pk))


@action
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    run = turns.retry(get_object_or_404(Run, pk=pk))
    return redirect(run.conversation if run.kind == Run.Kind.CHAT else run)

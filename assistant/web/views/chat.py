from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from assistant import plugins
from assistant.chat import conversations, replies
from assistant.models import Conversation, Message, Pause, Profile, Run
from assistant.runtime import queue
from assistant.todos import TodoList
from assistant.web import live
from assistant.web.live import Piece
from assistant.web.views import todos
from assistant.web.views.pauses import card

PAGE = 50
MOST_MESSAGES = 2_000


def visible(pk: int) -> Conversation:
    return get_object_or_404(Conversation.objects.visible(), pk=pk)


@live.page
def pieces(pk: int, limit: int) -> Iterator[Piece]:
    chat = visible(pk)
    everyone = {"chats": list(conversations.listed()), "current": chat}
    yield Piece("conversations", "assistant/chat_list.html", everyone)
    yield Piece("heading", "assistant/chat_heading.html", {"chat": chat, "grants": chat.grants.count()})
    yield from todos.pieces(TodoList(chat))

    rows = chat.messages.select_related("run", "pause__run", *plugins.notice_relations)
    newest = list(rows.order_by("-pk")[: limit + 1])
    shown = newest[:limit][::-1]
    if len(newest) > limit:
        context = {"limit": limit + PAGE if limit < MOST_MESSAGES else 0, "chat": chat}
        yield Piece("older", "assistant/chat_older.html", context, "messages")
        shown[:0] = rows.filter(pk__lt=shown[0].pk, pause__status=Pause.Status.OPEN).order_by("pk")
    if not shown:
        yield Piece("empty", "assistant/chat_empty.html", {"ready": Profile.objects.exists()}, "messages")
    for message in shown:
        if message.pause:
            yield card(message.pause, "messages")
        else:
            name = "notice" if message.kind == Message.Kind.NOTICE else "message"
            yield Piece(f"message-{message.pk}", f"assistant/{name}.html", {"message": message}, "messages")
    for run in chat.runs.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING]).order_by("pk"):
        # Two pieces, so that the stop button is not replaced under the pointer as the text arrives.
        yield Piece(f"draft-{run.pk}", "assistant/chat_draft.html", {"run": run}, "messages")
        yield Piece(f"stop-{run.pk}", "assistant/chat_stop.html", {"run": run}, "messages")
    yield Piece("target", "assistant/composer_target.html", {"pauses": list(replies.waiting_in(chat))})


def main(request: HttpRequest) -> HttpResponse:
    return redirect(Conversation.objects.main())


def conversation(request: HttpRequest, pk: int) -> HttpResponse:
    chat = visible(pk)
    try:
        limit = min(max(int(request.GET.get("limit", PAGE)), PAGE), MOST_MESSAGES)
    except ValueError:
        limit = PAGE
    queue.warm_runner()
    context = {"chat": chat, "looking_back": limit > PAGE}
    return live.render(request, "assistant/chat.html", pieces, context, pk=pk, limit=limit)

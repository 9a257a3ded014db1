from collections.abc import Iterator

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from assistant import todos
from assistant.models import Conversation, Run, Todo
from assistant.web.actions import action
from assistant.web.live import Piece


def pieces(todo: todos.TodoList) -> Iterator[Piece]:
    """One for each step, so that a change to one leaves an edit of another alone."""
    steps = list(todo.steps())
    done = sum(step.status == Todo.Status.DONE for step in steps)
    yield Piece("todo-count", "assistant/todo_count.html", {"done": done, "count": len(steps)})
    for step in steps:
        yield Piece(
            f"todo-{step.pk}",
            "assistant/todo_step.html",
            {"step": step, "statuses": Todo.Status.choices},
            "todo",
        )


@action
def add(request: HttpRequest) -> None:
    data = request.POST
    if data.get("run", "").isdecimal():
        todo = todos.TodoList.of(get_object_or_404(Run, pk=data["run"]))
    else:
        pk = data["chat"] if data.get("chat", "").isdecimal() else 0
        todo = todos.TodoList(get_object_or_404(Conversation.objects.visible(), pk=pk))
    todo.put(data.get("text", ""))


@action
def change(request: HttpRequest, pk: int) -> None:
    fields = {name: request.POST.get(name) for name in ("text", "status", "deliverable")}
    todos.change(get_object_or_404(Todo, pk=pk), **fields)


@action
def remove(request: HttpRequest, pk: int) -> None:
    Todo.objects.filter(pk=pk).delete()

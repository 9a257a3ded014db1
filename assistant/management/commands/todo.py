from argparse import ArgumentParser
from typing import Any

from assistant import todos
from assistant.management import base
from assistant.models import Conversation, Run, Todo


def describe(step: Todo) -> dict[str, Any]:
    fields = {name: getattr(step, name) for name in ("text", "status", "standing", "deliverable", "evidence")}
    return {"id": step.pk, **fields, "checked_at": step.checked_at}


def _list(conversation: int | None, run: int | None) -> todos.TodoList:
    if run is not None:
        return todos.TodoList.of(base.find(Run.objects.all(), run))
    chats = Conversation.objects.visible()
    return todos.TodoList(chats.main() if conversation is None else base.find(chats, conversation))


class Command(base.Command):
    help = "Read and edit the TODO of a conversation or a run."
    example = 'nightdesk todo add "Write the report" --deliverable file:report.md'

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.subcommand(self.do_list, "nightdesk todo list --run 12")
        add = self.subcommand(self.do_add, self.example)
        edit = self.subcommand(self.do_edit, "nightdesk todo edit 3 --status done")
        for each in (listing, add):
            whose = each.add_mutually_exclusive_group()
            whose.add_argument("--conversation", type=int, metavar="ID", help="default: the main one")
            whose.add_argument("--run", type=int, metavar="ID")
        add.add_argument("text")
        edit.add_argument("pk", type=int, metavar="ID")
        edit.add_argument("--text")
        for each in (add, edit):
            each.add_argument("--status", help=", ".join(Todo.Status.values))
            each.add_argument("--deliverable", help="file:PATH, download:PATH, command:NAME or task:ID")
        self.subcommand(self.do_remove, "nightdesk todo remove 3").add_argument("pk", type=int, metavar="ID")

    def do_list(self, conversation: int | None, run: int | None) -> None:
        """List the steps."""
        steps = [describe(step) for step in _list(conversation, run).steps()]
        self.emit(steps, columns=["id", "text", "standing", "evidence"])

    def do_add(self, conversation: int | None, run: int | None, text: str, **fields: str | None) -> None:
        """Add a step."""
        self.emit(describe(_list(conversation, run).put(text, **fields)))

    def do_edit(self, pk: int, **fields: str | None) -> None:
        """Change a step. A done one's deliverable is checked again."""
        self.emit(describe(todos.change(base.find(Todo.objects.all(), pk), **fields)))

    def do_remove(self, pk: int) -> None:
        """Remove a step."""
        base.find(Todo.objects.all(), pk).delete()
        self.emit({"id": pk}, f"Step {pk} is removed.")

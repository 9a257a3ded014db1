from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from assistant import pauses, zones
from assistant.chat import conversations, replies
from assistant.management import base, terminal
from assistant.models import Conversation, Message, Pause


def describe(conversation: Conversation) -> dict[str, Any]:
    return {
        "id": conversation.pk,
        "title": conversation.title,
        "main": conversation.is_main,
        "archived": conversation.archived,
        "waiting": replies.waiting_in(conversation).count(),
    }


def describe_message(message: Message) -> dict[str, Any]:
    return {
        "id": message.pk,
        "kind": message.kind,
        "heading": message.heading,
        "text": message.text,
        "run_id": message.run_id,
        "pause_id": message.pause_id,
        "created_at": message.created_at,
    }


class Command(base.Command):
    help = "Read and write conversations. With no ID, the main one."
    example = 'nightdesk chat send "What did the last notice say?"'
    sample = "Garden"

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.subcommand(self.do_list)
        self.subcommand(self.do_show).add_argument("pk", metavar="ID", type=int, nargs="?")
        send = self.subcommand(self.do_send, self.example)
        send.add_argument("text", help="- reads standard input")
        send.add_argument("--conversation", dest="pk", metavar="ID", type=int)
        send.add_argument("--as-chat", action="store_true", help="a chat turn, even if a question is waiting")
        self.subcommand(self.do_new).add_argument("title")
        rename, archive = self.subcommand(self.do_rename), self.subcommand(self.do_archive)
        for each in (rename, archive, self.subcommand(self.do_delete)):
            each.add_argument("pk", metavar="ID", type=int)
        rename.add_argument("title")
        archive.add_argument("--undo", action="store_true", help="bring it back")

    def do_list(self) -> None:
        """List the conversations."""
        self.emit([describe(conversation) for conversation in conversations.listed()])

    def do_show(self, pk: int | None) -> None:
        """Print a conversation's messages, oldest first."""
        conversation = _visible(pk)
        messages = list(conversation.messages.select_related("pause").order_by("pk"))
        data = {**describe(conversation), "messages": [describe_message(message) for message in messages]}
        self.emit(data, "\n\n".join(map(_paragraph, messages)) or "No messages yet.")

    def do_send(self, text: str, pk: int | None, as_chat: bool) -> None:
        """Send a message. It answers a lone waiting question, and never settles an approval."""
        conversation = _visible(pk)
        pauses.expire_due(timezone.now())  # The clock may be down.
        shown = [] if as_chat else list(replies.waiting_in(conversation))
        text = base.read_stdin() if text == "-" else text
        try:
            sent = replies.send(conversation, text, zones.machine(), shown, may_approve=False)
        except replies.Unclear as error:
            advice = "Settle one with `nightdesk pause answer|approve|deny ID`, or add --as-chat."
            raise ValidationError("\n".join([str(error), *map(_line, shown), advice])) from error
        if isinstance(sent, Pause):
            run_id, pause_id, said = sent.run_id, sent.pk, f"That answered pause {sent.pk}: {sent.prompt}"
        else:
            run_id, pause_id, said = sent.pk, None, f"Sent as run {sent.pk}. `chat show` will have the reply."
            for pause in shown:
                self.note(f"Pause {pause.pk} is still waiting for `nightdesk pause approve|deny {pause.pk}`.")
        self.emit({"conversation_id": conversation.pk, "run_id": run_id, "answered_pause_id": pause_id}, said)
        self.warn_if_unserved()

    def do_new(self, title: str) -> None:
        """Start a conversation."""
        self.emit(describe(conversations.create(title)))

    def do_rename(self, pk: int, title: str) -> None:
        """Rename a conversation."""
        self.emit(describe(conversations.rename(_visible(pk), title)))

    def do_archive(self, pk: int, undo: bool) -> None:
        """Put a conversation away. A new notice brings it back."""
        conversations.archive(conversation := _visible(pk), archived=not undo)
        self.emit(describe(conversation))

    def do_delete(self, pk: int) -> None:
        """Delete a conversation. Its notices and pauses move to the main one."""
        conversation = _visible(pk)
        moved = conversations.attached(conversation)
        conversations.delete(conversation)
        also = f" Moved to the main conversation: {', '.join(moved)}." if moved else ""
        self.emit({"id": pk, "moved": moved}, f"Deleted “{conversation.title}”.{also}")


def _visible(pk: int | None) -> Conversation:
    return Conversation.objects.main() if pk is None else base.find(Conversation.objects.visible(), pk)


def _line(pause: Pause) -> str:
    return f"  {pause.pk} ({pause.kind}, {pause.run.title}): {pause.prompt}"


def _paragraph(message: Message) -> str:
    pause = message.pause
    who = f"pause {pause.pk}, {pause.status}" if pause else message.kind
    head = f"{terminal.shown(message.created_at)} [{who}] {message.heading}".rstrip()
    return "\n  ".join([head, *message.text.splitlines()])

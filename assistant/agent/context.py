"""What the model is shown of a conversation's past: its newest messages, up to a fixed size."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from assistant.models import Conversation, Message, Pause, Run

# In bytes of UTF-8. About 6,000 tokens, which small local models can still take.
CAP = 24_000
# So that one huge message does not push out all the others.
MESSAGE_CAP = CAP // 2
# More than can fit under the cap in practice. It bounds the query.
MOST_MESSAGES = 400


@dataclass(frozen=True)
class Entry:
    by_assistant: bool
    text: str

    @property
    def size(self) -> int:
        return len(self.text.encode())


@dataclass(frozen=True)
class Context:
    entries: list[Entry]
    trimmed: bool = False

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)


def of(conversation: Conversation, only: Q | None = None, as_of: datetime | None = None) -> Context:
    newest_first = conversation.messages.filter(only or Q()).select_related("pause").order_by("-pk")
    entries: list[Entry] = []
    room = CAP
    for message in newest_first[: MOST_MESSAGES + 1]:
        entry = Entry(message.kind == Message.Kind.ASSISTANT, _cut(_text(message, as_of)))
        room -= entry.size
        if room < 0 or len(entries) == MOST_MESSAGES:
            return Context(entries[::-1], trimmed=True)
        entries.append(entry)
    return Context(entries[::-1])


def before(run: Run) -> Context:
    """The context as it stood when the run started, so that what arrives later changes nothing."""
    if not run.shared_context:
        return Context([])
    later_turns = Q(kind=Message.Kind.USER, run_id__gte=run.pk) if run.kind == Run.Kind.CHAT else Q(pk=None)
    return of(run.conversation, Q(pk__lte=run.context_until or 0) & ~later_turns, run.started_at)


def reset(conversation: Conversation) -> None:
    """Forget a scope's shared context. Its runs keep their records."""
    conversation.messages.all().delete()
    conversation.todos.filter(run=None).delete()


def _text(message: Message, as_of: datetime | None) -> str:
    if message.kind == Message.Kind.NOTICE:
        return (
            f"[Nightdesk notice, not written by the user: {message.heading}]\n{message.text}\n[End of notice]"
        )
    if pause := message.pause:
        state = f"{pause.status}: {pause.answer}" if pause.answer else pause.status
        if as_of and pause.settled_at and pause.settled_at > as_of:
            state = Pause.Status.OPEN
        return f"[Nightdesk notice: “{message.heading}” asked the user “{pause.prompt}” ({state})]"
    return message.text


def _cut(text: str) -> str:
    data = text.encode()
    if len(data) <= MESSAGE_CAP:
        return text
    return data[:MESSAGE_CAP].decode(errors="ignore") + "\n[The rest of this message is left out.]"

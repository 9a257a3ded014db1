"""What runs put in visible conversations: notices and pause cards."""

from assistant import vault
from assistant.models import Conversation, Message, Pause, Run
from assistant.runtime import wakeups


def audience_of(conversation: Conversation) -> list[Conversation]:
    if not conversation.is_scope:
        return [conversation]
    return list(conversation.audience.all()) or [Conversation.objects.main()]


def post(
    source: Conversation, heading: str, text: str, *, tone: str = Message.Tone.PLAIN, run: Run | None = None
) -> None:
    redact = vault.redactor()
    _show(
        source, kind=Message.Kind.NOTICE, heading=redact(heading)[:400], text=redact(text), tone=tone, run=run
    )


def show_card(pause: Pause) -> None:
    run = pause.run
    _show(
        run.conversation, kind=Message.Kind.PAUSE, heading=run.title, text=pause.prompt, run=run, pause=pause
    )


def _show(source: Conversation, **fields: object) -> None:
    for conversation in audience_of(source):
        Message.objects.create(conversation=conversation, **fields)
        if conversation.archived:  # Or it would arrive where nobody looks.
            conversation.archived = False
            conversation.save(update_fields=["archived"])
    wakeups.after_commit(wakeups.PAGES)

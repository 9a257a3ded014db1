"""Chat turns, and what an ended run leaves in its conversation."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import receiver

from assistant import plugins, runs, wording
from assistant.chat import notices
from assistant.errors import Failed
from assistant.models import Conversation, Message, Run

LONGEST_MESSAGE = 50_000


def clean(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not text:
        raise ValidationError("The message is empty.")
    if len(text) > LONGEST_MESSAGE:
        raise ValidationError(f"A message may have up to {LONGEST_MESSAGE:,} characters.")
    return text


@transaction.atomic
def start(conversation: Conversation, text: str, zone: str) -> Run:
    run = Run(conversation=conversation, kind=Run.Kind.CHAT, title=conversation.title, zone=zone)
    run.instruction, run.shared_context = clean(text), True
    runs.create(run)
    conversation.messages.create(kind=Message.Kind.USER, text=run.instruction, run=run)
    return run


def retry(run: Run) -> Run:
    """Make a new run like an ended one. A task's runs with the task as it is now."""
    if run.is_open:
        raise Failed(f"Run {run.pk} is still {run.status}. Cancel it first.")
    if run.kind == Run.Kind.CHAT:
        return start(run.conversation, run.instruction, run.zone)
    if sponsor := plugins.sponsor_of(run.conversation):
        return sponsor.run_again()
    raise Failed("This run's task has been deleted, so it cannot run again.")


@receiver(plugins.run_ended)
def _record(run: Run, **_: object) -> None:
    messages = run.conversation.messages
    if run.kind == Run.Kind.ASSISTANT and run.shared_context and run.started_at:
        when = wording.moment(run.started_at, run.zone)
        messages.create(kind=Message.Kind.USER, text=f"[Run of {when}]\n{run.instruction}", run=run)
        for pause in run.pauses.all():
            messages.create(
                kind=Message.Kind.PAUSE, heading=run.title, text=pause.prompt, run=run, pause=pause
            )
    elif run.kind != Run.Kind.CHAT:
        return
    if run.status == Run.Status.SUCCEEDED:
        messages.create(kind=Message.Kind.ASSISTANT, text=run.result, run=run)
    elif run.kind == Run.Kind.CHAT:
        tone = Message.Tone.BAD if run.status in Run.FAILURES else Message.Tone.PLAIN
        notices.post(run.conversation, f"No reply: {run.status}", run.error, tone=tone, run=run)
    else:
        messages.create(kind=Message.Kind.NOTICE, heading=f"That run ended as {run.status}", text=run.error)

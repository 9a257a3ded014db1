"""What runs put in visible conversations, and so in the outbox: notices and pause cards."""

from django.db import transaction
from django.utils import timezone

from assistant import vault, wording
from assistant.chat.delivery import outbox
from assistant.models import Conversation, Destination, Message, Pause, Run
from assistant.runtime import wakeups

# Of a pause's time, when it is recalled. That is 18 hours of three days, so part of it is daytime.
LEFT_AT_RECALL = 0.25


def audience_of(conversation: Conversation) -> list[Conversation]:
    if not conversation.is_scope:
        return [conversation]
    return list(conversation.audience.all()) or [Conversation.objects.main()]


@transaction.atomic(savepoint=False)
def post(
    source: Conversation, heading: str, text: str, *, tone: str = Message.Tone.PLAIN, run: Run | None = None
) -> None:
    redact = vault.redactor()
    heading, text = redact(heading)[:400], redact(text)
    outside = _show(source, kind=Message.Kind.NOTICE, heading=heading, text=text, tone=tone, run=run)
    outbox.add_notice(outside, heading, text, tone, run)


def show_card(pause: Pause) -> None:
    run = pause.run
    pause.recall_at = pause.expires_at - (pause.expires_at - pause.created_at) * LEFT_AT_RECALL
    pause.save(update_fields=["recall_at"])
    outside = _show(
        run.conversation, kind=Message.Kind.PAUSE, heading=run.title, text=pause.prompt, run=run, pause=pause
    )
    outbox.add_card(outside, pause)


def recall_due() -> None:
    """Bring each unanswered pause up once more, before it expires."""
    now = timezone.now()
    due = Pause.objects.open().filter(recall_at__lte=now, expires_at__gt=now)
    for pk in due.values_list("pk", flat=True):
        with transaction.atomic():
            # Another clock, or the answer, may have come first.
            if due.filter(pk=pk).update(recall_at=None):
                pause = Pause.objects.select_related("run__conversation").get(pk=pk)
                run = pause.run
                heading = (
                    f"Still waiting, and expires in {wording.duration(pause.expires_at - now)}: {run.title}"
                )
                fields = {"kind": Message.Kind.NOTICE, "heading": heading, "text": pause.prompt, "run": run}
                outbox.add_card(_show(run.conversation, **fields), pause, heading)


def _show(source: Conversation, **fields: object) -> list[Destination]:
    """Returns the destinations that are to be told as well."""
    audience = audience_of(source)
    for conversation in audience:
        Message.objects.create(conversation=conversation, **fields)
        if conversation.archived:  # Or it would arrive where nobody looks.
            conversation.archived = False
            conversation.save(update_fields=["archived"])
    wakeups.after_commit(wakeups.PAGES)
    return outbox.destinations_of(source, audience)

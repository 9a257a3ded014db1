"""What runs put in visible conversations, and so in the outbox: notices and pause cards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from assistant import vault, wording
from assistant.chat.delivery import outbox
from assistant.models import Conversation, Destination, Message, Pause, Run
from assistant.runtime import wakeups

# Of a pause's time, when it is recalled. That is 18 hours of three days, so part of it is daytime.
LEFT_AT_RECALL = 0.25


def audience_of(conversation: Conversation) -> list[Conversation]:
    return _audiences([conversation])[0]


def _audiences(sources: Sequence[Conversation]) -> list[list[Conversation]]:
    chosen = defaultdict(list)
    links = Conversation.audience.through.objects.filter(
        from_conversation__in=[s.pk for s in sources if s.is_scope]
    )
    for link in links.select_related("to_conversation"):
        chosen[link.from_conversation_id].append(link.to_conversation)
    main = cache(Conversation.objects.main)
    return [(chosen[source.pk] or [main()]) if source.is_scope else [source] for source in sources]


@dataclass(frozen=True)
class Notice:
    source: Conversation
    heading: str
    text: str
    tone: str = Message.Tone.PLAIN
    run: Run | None = None


def post(
    source: Conversation, heading: str, text: str, *, tone: str = Message.Tone.PLAIN, run: Run | None = None
) -> None:
    post_all([Notice(source, heading, text, tone, run)])


@transaction.atomic(savepoint=False)
def post_all(news: Sequence[Notice]) -> None:
    redact = vault.redactor()
    contents: list[dict[str, Any]] = [
        {"heading": redact(each.heading)[:400], "text": redact(each.text), "tone": each.tone, "run": each.run}
        for each in news
    ]
    messages = [{"kind": Message.Kind.NOTICE, **content} for content in contents]
    for outside, content in zip(_show_all([each.source for each in news], messages), contents, strict=True):
        outbox.add_notice(outside, **content)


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
    return _show_all([source], [fields])[0]


def _show_all(sources: Sequence[Conversation], messages: Sequence[dict[str, Any]]) -> list[list[Destination]]:
    """Returns, for each message, the destinations that are to be told as well."""
    audiences = _audiences(sources)
    Message.objects.bulk_create(
        Message(conversation=conversation, **fields)
        for audience, fields in zip(audiences, messages, strict=True)
        for conversation in audience
    )
    # Or they would arrive where nobody looks.
    if archived := [each.pk for audience in audiences for each in audience if each.archived]:
        Conversation.objects.filter(pk__in=archived).update(archived=False)
    wakeups.after_commit(wakeups.PAGES)
    usable = outbox.usable_destinations()
    return [outbox.destinations_of(*pair, usable) for pair in zip(sources, audiences, strict=True)]

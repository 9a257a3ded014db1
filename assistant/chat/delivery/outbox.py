"""What is to be sent outside. A delivery is written in the same transaction as its notice."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assistant.chat.delivery import queue, quiet
from assistant.models import Conversation, Delivery, Destination, Pause, Run
from assistant.models.deliveries import DeliveryQuerySet
from assistant.runtime import wakeups
from assistant.upkeep import batches

KEPT = timedelta(days=30)
ASKING = {
    Pause.Kind.QUESTION: "Question",
    Pause.Kind.APPROVAL: "Approval needed",
    Pause.Kind.CREDENTIAL: "Secret needed",
}


def usable_destinations() -> list[Destination]:
    return list(Destination.objects.filter(Q(bot=None) | Q(bot__chat_id__isnull=False)))


def destinations_of(
    source: Conversation, audience: Iterable[Conversation], usable: list[Destination]
) -> list[Destination]:
    """A task's own choice replaces the default. Telegram shows the main conversation, whatever is chosen."""
    chosen = list(source.destinations.all()) if usable and source.is_scope else []
    in_main = any(conversation.is_main for conversation in audience)
    return [
        each
        for each in usable
        if each in chosen or (in_main and (each.is_telegram or (each.follows_main and not chosen)))
    ]


def add_notice(to: Iterable[Destination], heading: str, text: str, tone: str, run: Run | None) -> None:
    kind = run.kind if run else ""
    reminds = bool(run and kind == Run.Kind.REMINDER and run.status == Run.Status.SUCCEEDED)
    # Whoever is chatting is awake.
    can_wait = not reminds and kind != Run.Kind.CHAT
    for destination in to:
        is_open = reminds and destination.is_telegram
        add(destination, heading=heading, text=text, tone=tone, run=run, can_wait=can_wait, is_open=is_open)


def heading_of(pause: Pause) -> str:
    return f"{ASKING[Pause.Kind(pause.kind)]}: {pause.run.title}"


def add_card(to: Iterable[Destination], pause: Pause, heading: str = "") -> None:
    heading = heading or heading_of(pause)
    for each in to:
        add(each, heading=heading, text=pause.prompt, run=pause.run, pause=pause, is_open=each.is_telegram)


def add(destination: Destination, **fields: Any) -> None:
    Delivery.objects.create(destination=destination, **fields)
    transaction.on_commit(queue.call_dispatcher)


@transaction.atomic
def close(card: Delivery, outcome: str) -> bool:
    """Have a Telegram card's buttons replaced by what came of it. False if it was closed already."""
    if not Delivery.objects.filter(pk=card.pk, is_open=True).update(is_open=False):
        return False
    add(card.destination, text=outcome, closes=card)
    return True


def close_reminder(run: Run, outcome: str) -> None:
    for card in run.deliveries.filter(is_open=True):
        close(card, outcome)


def due() -> DeliveryQuerySet:
    now = timezone.now()
    ready = Delivery.objects.pending().exclude(retry_at__gt=now).exclude(destination__rests_until__gt=now)
    return ready.filter(can_wait=False) if quiet.holds(now) else ready


@transaction.atomic
def retry(destination: Destination) -> int:
    """Try what is unsent again now. What was given up gets one more try."""
    transaction.on_commit(queue.call_dispatcher)
    return destination.deliveries.unsent().update(status=Delivery.Status.PENDING, retry_at=None)


def dismiss(destination: Destination) -> int:
    """Give up what keeps failing."""
    wakeups.after_commit(wakeups.PAGES)
    return destination.deliveries.troubled().update(status=Delivery.Status.WITHDRAWN, retry_at=None)


def prune() -> int:
    done = Delivery.objects.filter(status__in=[Delivery.Status.SENT, Delivery.Status.WITHDRAWN])
    old = done.filter(created_at__lt=timezone.now() - KEPT)
    return batches.delete(old.exclude(pause__status=Pause.Status.OPEN))

"""Sends one destination's deliveries in turn, and records how each went."""

import logging
from contextlib import closing
from datetime import timedelta

from django.db import DatabaseError
from django.utils import timezone

from assistant import vault
from assistant.chat.delivery import outbox
from assistant.chat.delivery.courier import Courier
from assistant.chat.delivery.letters import Refused
from assistant.chat.telegram.messenger import Messenger
from assistant.errors import Failed
from assistant.models import Delivery, Destination, Heartbeat
from assistant.runtime import wakeups

logger = logging.getLogger(__name__)

# Seconds before each further try: about a day in all. Tries are counted, so time spent asleep uses up none.
WAITS = (5, 15, 60, 300, 900, 1800, *[3600] * 23)


def sender_for(destination: Destination) -> Courier | Messenger:
    return (
        Messenger(destination.bot) if destination.is_telegram else Courier(vault.reveal(destination.secret))
    )


def drain(destination: Destination, owner: Heartbeat) -> None:
    """Returns when nothing is due, or the lease is lost."""
    held = {"destination": destination, "destination__owner": owner}
    if not (first := outbox.due().filter(**held).first()):
        return
    try:
        sender = sender_for(destination)
    except Failed as error:
        _failed(first, str(error))
        return
    with closing(sender):
        while delivery := outbox.due().filter(**held).select_related("run", "pause", "closes").first():
            _attempt(sender, delivery)


def _attempt(sender: Courier | Messenger, delivery: Delivery) -> None:
    if (delivery.pause and not delivery.pause.is_open) or (
        delivery.closes and not delivery.closes.message_id
    ):
        _record(delivery, status=Delivery.Status.WITHDRAWN, retry_at=None)
        return
    try:
        sender.send(delivery)
    except Refused as error:
        if error.wait:
            until = timezone.now() + timedelta(seconds=error.wait)
            Destination.objects.filter(pk=delivery.destination_id).update(rests_until=until)
            _record(delivery, error=str(error))
        else:
            _failed(delivery, str(error))
    except DatabaseError:
        raise
    except Exception as error:  # One message must not hold up those behind it.
        logger.exception("Delivery %s could not be sent.", delivery.pk)
        _failed(delivery, vault.redact(f"{type(error).__name__}: {error}"))
    else:
        # Only now, so that a kill before this line sends it again: a repeat beats a loss.
        sent = {"sent_at": timezone.now(), "message_id": delivery.message_id, "error": "", "retry_at": None}
        _record(delivery, status=Delivery.Status.SENT, **sent)


def _failed(delivery: Delivery, error: str) -> None:
    attempts = delivery.attempts + 1
    if attempts > len(WAITS):
        _record(delivery, attempts=attempts, error=error, retry_at=None, status=Delivery.Status.FAILED)
    else:
        retry_at = timezone.now() + timedelta(seconds=WAITS[attempts - 1])
        _record(delivery, attempts=attempts, error=error, retry_at=retry_at)


def _record(delivery: Delivery, **fields: object) -> None:
    Delivery.objects.filter(pk=delivery.pk).update(**fields)
    wakeups.after_commit(wakeups.PAGES)

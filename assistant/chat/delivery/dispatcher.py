"""Gives each destination that has something due a thread, and the Telegram bot one, under one heartbeat."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.db.models import QuerySet
from django.utils import timezone

from assistant.chat.delivery import outbox, queue, sending
from assistant.chat.telegram import cards, poller
from assistant.models import Bot, Destination
from assistant.runtime import heartbeats, lock, wakeups

logger = logging.getLogger(__name__)

# Each has an Apprise process of its own.
MOST_AT_ONCE = 8
SLACK = timedelta(seconds=0.1)


def start() -> None:
    """The django-q2 task."""
    queue.in_thread("outbox", serve)


def serve() -> None:
    """Returns when nothing is due and no bot is to be polled, or if this machine has a dispatcher."""
    with lock.alone("outbox") as alone:
        if not alone:
            return
        Dispatcher().serve()
    # For a delivery that came just as this one was leaving.
    if outbox.due().filter(destination__owner=None).exists():
        queue.call_dispatcher()


def _seconds_to_wait() -> float:
    """Until the next heartbeat, or sooner if the wait that a service asked for ends first."""
    now = timezone.now()
    rests = Destination.objects.filter(rests_until__gt=now - SLACK).values_list("rests_until", flat=True)
    return min(
        [heartbeats.BEAT_SECONDS, *((until + SLACK - now).total_seconds() for until in rests if until)]
    )


class Dispatcher:
    def __init__(self) -> None:
        self.pulse = heartbeats.Pulse(wakeups.OUTBOX)
        self.busy: set[Destination | Bot] = set()

    def serve(self) -> None:
        listener = wakeups.Listener(wakeups.OUTBOX)
        try:
            while self._round():
                listener.wait(_seconds_to_wait())
        finally:
            listener.close()
            self.pulse.end()  # Its threads end with their leases.

    def _round(self) -> bool:
        self.pulse.beat()
        me, busy = self.pulse.row, self.busy.copy()
        for model in (Destination, Bot):
            if done := [row.pk for row in model.objects.filter(owner=me) if row not in busy]:
                model.objects.filter(pk__in=done, owner=me).update(owner=None)
        for bot in Bot.objects.filter(owner=None):
            self._claim(bot, Bot.objects.all(), partial(poller.poll, bot.pk, me))
        cards.close_settled()
        for destination in Destination.objects.filter(owner=None, pk__in=outbox.due().values("destination")):
            if destination.is_telegram or len(self.busy) < MOST_AT_ONCE:
                self._claim(destination, Destination.objects.all(), partial(sending.drain, destination, me))
        # A thread that ended during this round has sent a wake-up, and gets another.
        return bool(busy or self.busy)

    def _claim(self, row: Destination | Bot, rows: QuerySet, work: Callable[[], None]) -> None:
        # Another machine may have come first.
        if row not in self.busy and rows.filter(pk=row.pk, owner=None).update(owner=self.pulse.row):
            self.busy.add(row)
            queue.in_thread(str(row), partial(self._work, row, work))

    def _work(self, row: Destination | Bot, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception:  # It is taken up again in the next round, which this does not hasten.
            logger.exception("Outside delivery for %s stopped.", row)
            self.busy.discard(row)
        else:
            self.busy.discard(row)
            wakeups.send(wakeups.OUTBOX)

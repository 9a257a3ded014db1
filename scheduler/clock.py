"""The process that keeps time: it fires tasks, expires pauses and takes runs back from dead workers."""

import logging
import time
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import Min
from django.utils import timezone

from assistant import pauses, zones
from assistant.models import Pause
from assistant.runtime import heartbeats, queue, recovery, wakeups
from scheduler import firing, snoozes, travel
from scheduler.models import SeenZone, Snooze, Task

logger = logging.getLogger(__name__)

# Timers stand still while the machine sleeps and ignore a clock that is set, so it looks this often.
GLANCE_SECONDS = 1.0
# The wall clock gaining or losing this much on the monotonic one means a sleep, or that it was set.
JUMP_SECONDS = 2.0
NETWORK_GRACE_SECONDS = 60.0
# The assistant's worker takes seconds to load, and stays for a minute once woken.
WARM_AHEAD = timedelta(seconds=30)


def run() -> None:
    listener = wakeups.Listener(wakeups.CLOCK)
    clock = Clock()
    while True:
        try:
            due = clock.tick()
        except DatabaseError as error:
            logger.warning("The clock cannot reach the database: %s", error)
            connection.close()
            due = timezone.now() + timedelta(seconds=GLANCE_SECONDS)
        while (left := (due - timezone.now()).total_seconds()) > 0 and not clock.has_jumped():
            if listener.wait(min(left, GLANCE_SECONDS)):
                break


class Clock:
    def __init__(self) -> None:
        self.pulse = heartbeats.Pulse(heartbeats.CLOCK)
        self.offset = time.time() - time.monotonic()
        self.ticked_at = self.steady_since = time.monotonic()
        self.woke_at = self.warmed_at = -float("inf")
        self.may_be_set_back = True  # It may have been while Nightdesk was down.
        self.zone = ""

    def has_jumped(self) -> bool:
        return abs(time.time() - time.monotonic() - self.offset) > JUMP_SECONDS

    def tick(self) -> datetime:
        """Do all that is due, and return when to look again."""
        self._notice_jump()
        now = timezone.now()
        just_woke = time.monotonic() - self.woke_at < NETWORK_GRACE_SECONDS
        if self.may_be_set_back:
            firing.replan_after_setback(now)
            self.may_be_set_back = False
        # Before firing, so that a due time can take the place of a question that nobody answered.
        pauses.expire_due(now)
        firing.fire_due(now, just_woke=just_woke)
        snoozes.fire_due(now)
        holding = firing.review_held(now, just_woke=just_woke)
        self._look_after_workers()
        if (zone := zones.machine()) != self.zone:
            travel.observe(SeenZone.Source.MACHINE, zone)
            self.zone = zone
        return self._next_due(now + timedelta(seconds=GLANCE_SECONDS if holding else heartbeats.BEAT_SECONDS))

    def _notice_jump(self) -> None:
        jumped, offset = self.has_jumped(), time.time() - time.monotonic()
        if jumped:
            self.steady_since = time.monotonic()
            if offset > self.offset:
                self.woke_at = time.monotonic()
            else:
                self.may_be_set_back = True
        self.offset = offset

    def _look_after_workers(self) -> None:
        lease = heartbeats.LEASE.total_seconds()
        self.pulse.beat()
        # Whatever kept the clock itself from beating may have silenced the others too.
        if time.monotonic() - self.ticked_at > lease / 2:
            self.steady_since = time.monotonic()
        self.ticked_at = time.monotonic()
        recovery.sweep(trust_silence=time.monotonic() - self.steady_since > lease)
        if time.monotonic() - self.warmed_at > WARM_AHEAD.total_seconds() / 2:
            soon = Task.objects.filter(next_run_at__lte=timezone.now() + WARM_AHEAD)
            if soon.filter(action=Task.Action.ASSISTANT).exists():
                queue.warm_runner()
                self.warmed_at = time.monotonic()

    def _next_due(self, latest: datetime) -> datetime:
        times = [
            Task.objects.enabled().aggregate(at=Min("next_run_at"))["at"],
            Pause.objects.open().aggregate(at=Min("expires_at"))["at"],
            Snooze.objects.filter(pending=True).aggregate(at=Min("until"))["at"],
        ]
        return min([latest, *filter(None, times)])

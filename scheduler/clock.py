"""The process that keeps time: it fires tasks, expires pauses and takes runs back from dead workers."""

import gc
import logging
import time
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Min
from django.utils import timezone

from assistant import pauses, zones
from assistant.models import Pause, Run
from assistant.models.runs import LEAD
from assistant.runtime import heartbeats, machines, queue, recovery, right_of_way, wakeups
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
# With nothing due and nothing running, it only beats, and looks at everything this seldom.
REST = timedelta(seconds=30)
NEVER = datetime.max.replace(tzinfo=UTC)


def run() -> None:
    # A fired task and its scope refer to each other, so by default thousands would linger for minutes.
    gc.set_threshold(2_000, 1, 1)
    listener = wakeups.Listener(wakeups.CLOCK)
    clock, hinted = Clock(), True
    while True:
        try:
            due = clock.rest() if not hinted and clock.may_rest() else clock.tick(hinted=hinted)
        except DatabaseError as error:
            logger.warning("The clock cannot reach the database: %s", error)
            connection.close()
            due = timezone.now() + timedelta(seconds=GLANCE_SECONDS)
        hinted = False
        while not (hinted or clock.has_jumped()) and (left := (due - timezone.now()).total_seconds()) > 0:
            hinted = listener.wait(min(left, GLANCE_SECONDS))


class Clock:
    def __init__(self) -> None:
        self.pulse = heartbeats.Pulse(heartbeats.CLOCK)
        self.offset = time.time() - time.monotonic()
        self.ticked_at = self.steady_since = time.monotonic()
        self.woke_at = self.warmed_at = -float("inf")
        self.may_be_set_back = True  # It may have been while Nightdesk was down.
        self.zone = ""
        self.next_expiry = self.rests_until = timezone.now()

    def has_jumped(self) -> bool:
        return abs(time.time() - time.monotonic() - self.offset) > JUMP_SECONDS

    def tick(self, *, hinted: bool = True) -> datetime:
        """Do all that is due, and return when to look again. `hinted` says that something has changed."""
        self._notice_jump()
        now = timezone.now()
        just_woke = time.monotonic() - self.woke_at < NETWORK_GRACE_SECONDS
        if self.may_be_set_back:
            firing.replan_after_setback(now)
            self.may_be_set_back = False
        # Before firing, so that a due time can take the place of a question that nobody answered.
        if hinted or self.next_expiry <= now:
            pauses.expire_due(now)
        firing.fire_due(now, just_woke=just_woke)
        snoozes.fire_due(now)
        holding = firing.review_held(now, just_woke=just_woke)
        # Not at every due time, when it would compete with the run that is starting.
        if self.pulse.beat() or hinted:
            self._look_after_workers()
            self._watch_zone()
        if not just_woke:
            firing.fire_ahead(now)
        due = self._next_due(now)
        # Between machines a hint is easily lost, and after one there may be more to come.
        idle = not (hinted or settings.SHARED_DATABASE) and due - now > WARM_AHEAD
        self.rests_until = min(now + REST, due - WARM_AHEAD) if idle else now
        return min(due, timezone.now() + timedelta(seconds=GLANCE_SECONDS) if holding else self._next_beat())

    def may_rest(self) -> bool:
        # A run may have been queued by a process that died before it could wake anyone.
        return timezone.now() < self.rests_until and not self.has_jumped() and not _is_busy()

    def rest(self) -> datetime:
        # A beat that comes late means that it was held up, which the next full look has to know.
        if time.monotonic() - self.ticked_at < heartbeats.LEASE.total_seconds() / 2:
            self.ticked_at = time.monotonic()
        self.pulse.beat()
        return self._next_beat()

    def _next_beat(self) -> datetime:
        return timezone.now() + timedelta(seconds=self.pulse.last + heartbeats.BEAT_SECONDS - time.time())

    def _watch_zone(self) -> None:
        if (zone := zones.machine()) != self.zone:
            travel.observe(SeenZone.Source.MACHINE, zone)
            self.zone = zone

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
        # Whatever kept the clock itself from beating may have silenced the others too.
        if time.monotonic() - self.ticked_at > lease / 2:
            self.steady_since = time.monotonic()
        self.ticked_at = time.monotonic()
        recovery.sweep(trust_silence=time.monotonic() - self.steady_since > lease)
        if time.monotonic() - self.warmed_at > WARM_AHEAD.total_seconds() / 2:
            soon = Task.objects.filter(next_run_at__lte=timezone.now() + WARM_AHEAD)
            if soon.filter(machines.ours(), action=Task.Action.ASSISTANT, gate="").exists():
                queue.warm_runner()
                self.warmed_at = time.monotonic()

    def _next_due(self, now: datetime) -> datetime:
        self.next_expiry = Pause.objects.open().aggregate(at=Min("expires_at"))["at"] or NEVER
        task = Task.objects.enabled().aggregate(at=Min("next_run_at"))["at"] or NEVER
        soonest = Task.objects.filter(next_run_at=task, action=Task.Action.REMIND)
        snooze = Snooze.objects.filter(pending=True).aggregate(at=Min("until"))["at"] or NEVER
        if not settings.SHARED_DATABASE:
            reminder = min(task if soonest.exists() else NEVER, snooze)
            right_of_way.reserve(None if reminder == NEVER else reminder)
        return min(self.next_expiry, task - LEAD if task - LEAD > now else task, snooze)


def _is_busy() -> bool:
    return Run.objects.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING]).exists()

"""Which of Nightdesk's processes are alive."""

import os
import socket
import time
from datetime import timedelta

import psutil
from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ

from assistant import plugins
from assistant.models import Heartbeat, Machine
from assistant.runtime import machines, wakeups

BEAT_SECONDS = wakeups.SLOW_POLL
# Three beats, so that one slow write loses no lease.
LEASE = timedelta(seconds=3 * BEAT_SECONDS)

CLOCK = "clock"
GENERAL_CLUSTER = "nightdesk"
ASSISTANT_CLUSTER = "assistant"
RUNNER = "runner"
ESSENTIAL = {
    CLOCK: "the clock",
    GENERAL_CLUSTER: "the general workers",
    ASSISTANT_CLUSTER: "the assistant's workers",
}


class Pulse:
    """This process's heartbeat in one role."""

    def __init__(self, role: str) -> None:
        self.row = Heartbeat(role=role, pid=os.getpid(), born=_born(psutil.Process()))
        self.last = 0.0

    def beat(self) -> bool:
        """Renew the heartbeat if that is due. By the wall clock, so that it is due after a sleep."""
        if abs(time.time() - self.last) < BEAT_SECONDS:
            return False
        if self.row.role == CLOCK and abs(time.time() - self.last) > LEASE.total_seconds():
            plugins.clock_returned.send(Heartbeat)
        self.row.host, self.row.seen_at = _host(), Now()
        self.row.save()
        if self.row.role == CLOCK and settings.SHARED_DATABASE:
            Machine.objects.update_or_create(name=settings.MACHINE, defaults={"seen_at": Now()})
        self.last = time.time()
        return True

    def end(self) -> None:
        """Which also ends its leases."""
        if self.row.pk:
            self.row.delete()


def beats_here(role: str) -> bool:
    return Heartbeat.objects.filter(role=role, host=_host()).exists()


def _host() -> str:
    return settings.MACHINE if settings.SHARED_DATABASE else socket.gethostname()


def _born(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def process_of(heartbeat: Heartbeat) -> psutil.Process | None:
    """The heartbeat's process, if it is on this machine and still alive."""
    if heartbeat.host != _host():
        return None
    try:
        process = psutil.Process(heartbeat.pid)
        same = abs(_born(process) - heartbeat.born) < 2  # Boot time comes in whole seconds.
        return process if same and process.status() != psutil.STATUS_ZOMBIE else None
    except psutil.Error:
        return None


def is_gone(heartbeat: Heartbeat) -> bool:
    return heartbeat.host == _host() and process_of(heartbeat) is None


def fresh() -> Q:
    # One dated in the future is as stale as an old one: the clock was set back since.
    return Q(seen_at__gt=Now() - LEASE, seen_at__lt=Now() + LEASE)


def silent() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.exclude(fresh())


def missing() -> list[str]:
    """The essential parts that are not running, in words."""
    beats = [beat for beat in Heartbeat.objects.filter(fresh()) if not is_gone(beat)]
    alive = {beat.role for beat in beats}
    # With nothing to do that cluster rests. It is missing only if a message has failed to wake it.
    if GENERAL_CLUSTER in alive and ASSISTANT_CLUSTER not in alive:
        queues = {machines.queue_of(ASSISTANT_CLUSTER, host) for host in ("", *(beat.host for beat in beats))}
        if not OrmQ.objects.filter(key__in=queues, lock__lt=timezone.now() - LEASE).exists():
            alive.add(ASSISTANT_CLUSTER)
    return [name for role, name in ESSENTIAL.items() if role not in alive]

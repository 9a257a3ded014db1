"""The django-q2 message that gets the download worker going."""

from importlib import import_module
from typing import Any

from django.conf import settings

from assistant.runtime import broker, heartbeats, lock, machines, wakeups
from processes.models import Download

CHANNEL = ROLE = "downloads"
TASK = "processes.downloads.queue.work"


def call_worker(machine: str) -> None:
    """Make sure that a worker of that machine looks at its downloads once this transaction commits."""
    broker.call(TASK, machines.queue_of(heartbeats.GENERAL_CLUSTER, machine))
    wakeups.after_commit(CHANNEL)


def on_sweep(**_: Any) -> None:
    """A redelivered message is acknowledged while its task still runs, so a kill can leave none behind."""
    if Download.objects.unclaimed().exists() and not wakeups.has_listener(CHANNEL):
        call_worker(settings.MACHINE)


def work() -> None:
    """The django-q2 task. A second one leaves at once, so downloads never hold more than one worker."""
    # Asked again once the lock is free, for a download whose own task came just as this one was leaving.
    while Download.objects.unclaimed().exists():
        with lock.alone("downloads") as alone:
            if not alone:
                return
            import_module("processes.downloads.worker").Worker().serve()

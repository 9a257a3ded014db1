"""The django-q2 message that gets the download worker going."""

import fcntl
from importlib import import_module
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant.runtime import heartbeats, machines, wakeups
from processes.models import Download

CHANNEL = ROLE = "downloads"
TASK = "processes.downloads.queue.work"


def call_worker(machine: str) -> None:
    """Make sure that a worker of that machine looks at its downloads once this transaction commits."""
    queue = machines.queue_of(heartbeats.GENERAL_CLUSTER, machine)
    # One message serves any number of downloads.
    waiting = OrmQ.objects.filter(key=queue, lock__lte=timezone.now())
    if not any(message.func() == TASK for message in waiting):
        async_task(TASK, cluster=queue)
    wakeups.after_commit(CHANNEL)


def on_sweep(**_: Any) -> None:
    """A redelivered message is acknowledged while its task still runs, so a kill can leave none behind."""
    if Download.objects.unclaimed().exists() and not wakeups.has_listener(CHANNEL):
        call_worker(settings.MACHINE)


def work() -> None:
    """The django-q2 task. A second one leaves at once, so downloads never hold more than one worker."""
    # Asked again once the lock is free, for a download whose own task came just as this one was leaving.
    while Download.objects.unclaimed().exists():
        with Path(settings.DATA_DIR, "run", "downloads.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            import_module("processes.downloads.worker").Worker().serve()

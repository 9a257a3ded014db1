"""The django-q2 messages of outside delivery. A task only starts a thread, so it holds no worker."""

from collections.abc import Callable
from threading import Thread

from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant.runtime import heartbeats, wakeups


def call(task: str) -> None:
    """One waiting message is enough, however long the workers are away."""
    waiting = OrmQ.objects.filter(key=heartbeats.GENERAL_CLUSTER, lock__lte=timezone.now())
    if not any(message.func() == task for message in waiting):
        async_task(task, cluster=heartbeats.GENERAL_CLUSTER)


def call_dispatcher() -> None:
    if not wakeups.send(wakeups.OUTBOX):
        call("assistant.chat.delivery.dispatcher.start")


def in_thread(name: str, target: Callable[[], object]) -> Thread:
    def run() -> None:
        try:
            target()
        finally:
            connection.close()

    thread = Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread

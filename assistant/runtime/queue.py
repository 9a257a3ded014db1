"""The django-q2 message that gets the assistant's runner going."""

from importlib import import_module

from django.db import transaction
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant.runtime import machines, wakeups
from assistant.runtime.broker import channel_of
from assistant.runtime.heartbeats import ASSISTANT_CLUSTER


def call_runner(machine: str = "") -> None:
    """Make sure that a runner looks for queued runs once this transaction commits: that machine's, or any."""
    queue = machines.queue_of(ASSISTANT_CLUSTER, machine)
    # One message serves any number of runs.
    if not OrmQ.objects.filter(key=queue, lock__lte=timezone.now()).exists():
        async_task("assistant.runtime.queue.run_assistant", cluster=queue)
    wakeups.tell_others(wakeups.RUNNER)
    wakeups.tell_others(channel_of(queue))
    transaction.on_commit(_wake)


def warm_runner() -> None:
    """Have the model libraries loaded before a run needs them."""
    if not wakeups.send(wakeups.RUNNER):
        call_runner()


def _wake() -> None:
    if not wakeups.send(wakeups.RUNNER):
        wakeups.send(channel_of(ASSISTANT_CLUSTER))


def run_assistant() -> None:
    """The django-q2 task. It listens first, so that no second message is fetched during the slow import."""
    listener = wakeups.Listener(wakeups.RUNNER)
    try:
        import_module("assistant.agent.runner").work(listener)
    finally:
        listener.close()
        # For a message that arrived as the runner was leaving.
        wakeups.send(channel_of(ASSISTANT_CLUSTER))

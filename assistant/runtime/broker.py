from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant.runtime import heartbeats, machines, wakeups

# A message is dated by its sender's clock, which may be this far ahead without delaying it.
SKEW = timedelta(seconds=2)


def channel_of(queue: str) -> str:
    """A machine's own queue and the common one have the same reader."""
    return f"queue-{queue.partition('@')[0]}"


class WakingBroker(ORM):  # type: ignore[misc]
    """django-q2's ORM broker, which wakes a cluster where the stock one is polled."""

    @staticmethod
    def get_connection(list_key: str | None = None) -> QuerySet:
        # The stock method reconnects on every call.
        return OrmQ.objects.all()  # type: ignore[no-any-return]

    def enqueue(self, task: str) -> Any:
        pk = super().enqueue(task)
        # Not before: outside a transaction this wakes the cluster at once.
        wakeups.after_commit(channel_of(self.list_key))
        return pk

    def dequeue(self) -> Any:
        # A runner that is going claims runs by itself. Its messages stay, in case it is just leaving.
        busy = self.list_key == heartbeats.ASSISTANT_CLUSTER and wakeups.has_listener(wakeups.RUNNER)
        if not busy and (messages := self._take()):
            return messages
        return None

    def _take(self) -> list[tuple[int, str]]:
        """The oldest message for this machine or for any."""
        while message := machines.messages_for(self.list_key).filter(lock__lt=timezone.now() + SKEW).first():
            # Another machine may have come first.
            if OrmQ.objects.filter(pk=message.pk, lock=message.lock).update(lock=self.timeout(message)):
                return [(message.pk, message.payload)]
        return []

    def set_stat(self, key: str, value: str, timeout: int) -> None:
        """A cluster's heartbeat says how it is."""


def call(task: str, queue: str = heartbeats.GENERAL_CLUSTER) -> None:
    """Queue a task that looks at rows. One waiting message is enough, however long the workers are away."""
    if not any(
        message.func() == task for message in OrmQ.objects.filter(key=queue, lock__lte=timezone.now())
    ):
        async_task(task, cluster=queue)

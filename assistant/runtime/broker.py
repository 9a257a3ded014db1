from typing import Any

from django.db.models import QuerySet
from django_q.brokers.orm import ORM
from django_q.models import OrmQ

from assistant.runtime import heartbeats, wakeups


def channel_of(cluster: str) -> str:
    return f"queue-{cluster}"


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
        if not busy and (messages := super().dequeue()):
            return messages
        return None

    def set_stat(self, key: str, value: str, timeout: int) -> None:
        """A cluster's heartbeat says how it is."""

import logging
from functools import cached_property
from typing import Any

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django_q.brokers.orm import ORM
from django_q.models import OrmQ

from assistant.runtime import heartbeats, wakeups

logger = logging.getLogger(__name__)


def channel_of(cluster: str) -> str:
    return f"queue-{cluster}"


class WakingBroker(ORM):  # type: ignore[misc]
    """django-q2's ORM broker, waiting for a wake-up where the stock one polls."""

    @staticmethod
    def get_connection(list_key: str | None = None) -> QuerySet:
        # The stock method reconnects on every call.
        return OrmQ.objects.all()  # type: ignore[no-any-return]

    # These two are made on first use, because the broker is built before the cluster forks.
    @cached_property
    def listener(self) -> wakeups.Listener:
        return wakeups.Listener(channel_of(self.list_key))

    @cached_property
    def pulse(self) -> heartbeats.Pulse:
        return heartbeats.Pulse(self.list_key)

    def enqueue(self, task: str) -> Any:
        pk = super().enqueue(task)
        # Not before: outside a transaction this wakes the pusher at once.
        wakeups.after_commit(channel_of(self.list_key))
        return pk

    def dequeue(self) -> Any:
        self.listener.wait(0)
        # A runner that is going claims runs by itself. Its messages stay, in case it is just leaving.
        busy = self.list_key == heartbeats.ASSISTANT_CLUSTER and wakeups.has_listener(wakeups.RUNNER)
        if not busy and (messages := super().dequeue()):
            return messages
        self.listener.wait(wakeups.SLOW_POLL)
        return None

    def set_stat(self, key: str, value: str, timeout: int) -> None:
        """The sentinel calls this on each round of its guard, which makes it the cluster's heartbeat."""
        try:
            self.pulse.beat()
        except DatabaseError as error:
            logger.warning("The %s cluster cannot reach the database: %s", self.list_key, error)
            connection.close()

"""The two django-q2 clusters. Each runs in a process that `serve` forked for it."""

import logging
import multiprocessing
import select
import time
import uuid
from typing import Any

from django.db import DatabaseError, connection
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.monitor import save_task
from django_q.scheduler import scheduler
from django_q.signing import BadSignature, SignedPackage

from assistant.runtime import heartbeats, machines, wakeups
from assistant.runtime.broker import WakingBroker, channel_of

logger = logging.getLogger(__name__)

SCHEDULE_SECONDS = 30
# Nothing signals that a worker has taken the message that was waiting for one.
FULL_SECONDS = 0.05


class LeanSentinel(Sentinel):  # type: ignore[misc]
    """Is its own pusher and monitor, and forks a worker only when a message needs one. Each takes memory."""

    def spawn_cluster(self) -> None:
        self.unfinished = 0

    def guard(self) -> None:
        listener = wakeups.Listener(channel_of(self.broker.list_key))
        self.pulse = heartbeats.Pulse(self.broker.list_key)
        self.scheduled_at = time.monotonic()
        while True:
            listener.wait(0)
            try:
                seconds = self._round()
                if self._may_rest():
                    self.pulse.end()
                    return
            except DatabaseError as error:
                logger.warning("The %s cluster cannot reach the database: %s", self.broker.list_key, error)
                connection.close()
                seconds = 1
            self._staff()
            endings = [process.sentinel for process in self.pool]
            select.select([listener.pipe, self.result_queue._reader, *endings], [], [], max(seconds, 0))

    def _may_rest(self) -> bool:
        """The general cluster never does, since it keeps django-q2's schedules."""
        idle = not (Conf.SCHEDULER or self.unfinished or any(each.is_alive() for each in self.pool))
        return idle and not machines.messages_for(self.broker.list_key).exists()

    def _staff(self) -> None:
        for process in [each for each in self.pool if not each.is_alive()]:
            # A worker that was killed may have died holding a queue's lock, which would freeze its
            # successor. Ending here makes `serve` start the whole cluster afresh, in a few milliseconds.
            if process.exitcode:
                raise SystemExit(1)
            self.pool.remove(process)
            process.close()
        if len(self.pool) < min(self.unfinished, self.pool_size) and self.result_queue.empty():
            connection.close()
            self.spawn_worker()

    def _round(self) -> float:
        """Returns the seconds until the next."""
        if not self.result_queue.empty():
            self._acknowledge(self.result_queue.get())
        self.pulse.beat()
        if Conf.SCHEDULER and time.monotonic() - self.scheduled_at > SCHEDULE_SECONDS:
            self.scheduled_at = time.monotonic()
            scheduler(self.broker)
        if self.task_queue.full():
            return FULL_SECONDS
        if messages := self.broker.dequeue():
            self._push(*messages[0])
            return 0
        return min(self.pulse.last + heartbeats.BEAT_SECONDS - time.time(), heartbeats.BEAT_SECONDS)

    def _push(self, pk: int, payload: str) -> None:
        try:
            self.task_queue.put(SignedPackage.loads(payload) | {"cluster": Conf.CLUSTER_NAME, "ack_id": pk})
        except BadSignature:
            logger.warning("A queued message was signed with another key, and is dropped.")
            self.broker.fail(pk)
        else:
            self.unfinished += 1

    def _acknowledge(self, task: dict[str, Any]) -> None:
        self.unfinished -= 1
        if not task["success"]:
            logger.error("%s failed: %s", task["func"], task["result"])
            save_task(task, self.broker)
        self.broker.acknowledge(task["ack_id"])


def _run(name: str) -> None:
    Conf.CLUSTER_NAME = name
    Conf.POLL = 0
    # django-q2 makes its queues with the default method, and always forks.
    multiprocessing.set_start_method("fork", force=True)
    LeanSentinel(multiprocessing.Event(), multiprocessing.Event(), uuid.uuid4(), WakingBroker(name))


def general() -> None:
    _run(heartbeats.GENERAL_CLUSTER)


def assistant() -> None:
    """Returns when it has no worker and no message. A wake-up starts it again."""
    Conf.WORKERS = 1
    Conf.RECYCLE = 1  # The worker ends when its runner goes idle, which frees the model libraries.
    Conf.SCHEDULER = False
    _run(heartbeats.ASSISTANT_CLUSTER)

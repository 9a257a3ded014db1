"""The two django-q2 clusters. Each runs in a process that `serve` forked for it."""

import multiprocessing
import uuid
from multiprocessing.process import BaseProcess

from django_q.cluster import Sentinel
from django_q.conf import Conf

from assistant.runtime import heartbeats
from assistant.runtime.broker import WakingBroker


class WholeSentinel(Sentinel):  # type: ignore[misc]
    def reincarnate(self, process: BaseProcess) -> None:
        # A member that was killed may have died holding a queue's lock, which would freeze its
        # successor. Ending here makes `serve` start the whole cluster afresh, in a few milliseconds.
        if process.exitcode:
            raise SystemExit(1)
        super().reincarnate(process)


def _run(name: str) -> None:
    Conf.CLUSTER_NAME = name
    Conf.POLL = 0
    # django-q2 makes its queues with the default method, and always forks.
    multiprocessing.set_start_method("fork", force=True)
    WholeSentinel(multiprocessing.Event(), multiprocessing.Event(), uuid.uuid4(), WakingBroker(name))


def general() -> None:
    _run(heartbeats.GENERAL_CLUSTER)


def assistant() -> None:
    Conf.WORKERS = 1
    Conf.RECYCLE = 1  # The worker ends when its runner goes idle, which frees the model libraries.
    Conf.SCHEDULER = False
    _run(heartbeats.ASSISTANT_CLUSTER)

"""The django-q2 messages of outside delivery. A task only starts a thread, so it holds no worker."""

from collections.abc import Callable
from threading import Thread

from django.db import connection

from assistant.runtime import broker, wakeups


def call_dispatcher() -> None:
    if not wakeups.send(wakeups.OUTBOX):
        broker.call("assistant.chat.delivery.dispatcher.start")


def in_thread(name: str, target: Callable[[], object]) -> Thread:
    def run() -> None:
        try:
            target()
        finally:
            connection.close()

    thread = Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread

"""Hints between processes. They may be lost, so every listener also polls slowly.

Each channel is a named pipe. Unlike a socket's, its path may be of any length, and opening it tells
whether anyone is listening. On PostgreSQL a hint about a change also goes out by NOTIFY, and the relay
of each other machine writes it into the pipe there.
"""

import os
import select
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

CLOCK = "clock"
OUTBOX = "outbox"
PAGES = "pages"
RUNNER = "runner"
SLOW_POLL: float = settings.SLOW_POLL_SECONDS
EVERY_MACHINE = "nightdesk"  # PostgreSQL's channel


def path(channel: str) -> Path:
    return Path(settings.DATA_DIR, "run", f"{channel}.pipe")


def send(channel: str, hint: bytes = b".") -> bool:
    """Wake the channel's listener on this machine. False if there is none."""
    try:
        pipe = os.open(path(channel), os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    # A full pipe holds wake-ups enough.
    with suppress(BlockingIOError, BrokenPipeError):
        os.write(pipe, hint)
    os.close(pipe)
    return True


def has_listener(channel: str) -> bool:
    return send(channel, b"")


def tell_others(channel: str) -> None:
    """Wake the other machines' listeners. PostgreSQL holds that back until the commit, and merges repeats."""
    if settings.SHARED_DATABASE:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_notify(%s, %s)", [EVERY_MACHINE, f"{settings.MACHINE} {channel}"])


def after_commit(channel: str) -> None:
    """Wake the channel's listeners on every machine."""
    tell_others(channel)
    transaction.on_commit(partial(send, channel))


class Listener:
    def __init__(self, channel: str) -> None:
        self.channel = channel
        with suppress(FileExistsError):
            os.mkfifo(path(channel), 0o600)
        # Held for writing too, or it would read as ended each time a sender closes it.
        self.pipe = os.open(path(channel), os.O_RDWR | os.O_NONBLOCK)

    def wait(self, seconds: float) -> bool:
        """Take all pending wake-ups, waiting this long for the first. False if none came."""
        if not select.select([self.pipe], [], [], max(seconds, 0))[0]:
            return False
        with suppress(BlockingIOError):
            os.read(self.pipe, 65536)
        return True

    def close(self) -> None:
        os.close(self.pipe)

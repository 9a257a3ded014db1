"""The process that passes other machines' wake-ups, which come by LISTEN/NOTIFY, into this one's pipes."""

import logging
import time

from django.conf import settings
from django.db import Error, connection

from assistant.runtime import wakeups

logger = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


def run() -> None:
    while True:
        try:
            _listen()
        except Error as error:
            logger.warning("The relay cannot reach the database: %s", error)
            connection.close()
            time.sleep(RETRY_SECONDS)


def _listen() -> None:
    connection.cursor().execute(f"LISTEN {wakeups.EVERY_MACHINE}")
    # For whatever was sent while nobody listened.
    for pipe in wakeups.path("*").parent.glob(wakeups.path("*").name):
        wakeups.send(pipe.stem)
    with connection.wrap_database_errors:
        for notice in connection.connection.notifies():
            sender, _, channel = notice.payload.partition(" ")
            if sender != settings.MACHINE and channel.replace("-", "").isalnum():
                wakeups.send(channel)

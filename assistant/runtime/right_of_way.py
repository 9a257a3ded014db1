"""SQLite serves waiting writers in no order, so a busy runner could keep a reminder out for seconds.

The clock dates a file to the next reminder, and the runner and the downloads hold back around that time.
It is no lock: a clock that has died or stopped holds nobody up for long.
"""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

# Long enough for a transaction to end, and for SQLite to let a waiting clock try again.
BEFORE_SECONDS = 0.2
AT_MOST_AFTER_SECONDS = 0.5


def _sign() -> Path:
    return Path(settings.DATA_DIR, "run", "next-reminder")


def reserve(moment: datetime | None) -> None:
    with suppress(OSError):  # A full disk must not stop the clock.
        _sign().open("a").close()  # Not `touch`, which would date it to now for a moment.
        os.utime(_sign(), (0, moment.timestamp() if moment else 0))


def give_way() -> None:
    with suppress(FileNotFoundError):
        began = time.monotonic()
        while -BEFORE_SECONDS < time.time() - _sign().stat().st_mtime < AT_MOST_AFTER_SECONDS:
            if time.monotonic() - began > BEFORE_SECONDS + AT_MOST_AFTER_SECONDS:
                return
            time.sleep(0.003)

"""The machine's time zone."""

import os
import time
from functools import lru_cache
from zoneinfo import ZoneInfoNotFoundError

import tzlocal
from django.conf import settings

# Reading it takes several files, and the clock asks on every round.
FRESH_SECONDS = 5


def machine() -> str:
    return _read(int(time.monotonic() / FRESH_SECONDS))


@lru_cache(maxsize=1)
def _read(period: int) -> str:
    # Django sets TZ to its own zone, UTC, which tzlocal would take for the machine's.
    os.environ["TZ"] = settings.SHELL_TZ
    try:
        tzlocal.reload_localzone()
        return tzlocal.get_localzone_name() or "UTC"
    except (ZoneInfoNotFoundError, ValueError):
        return "UTC"

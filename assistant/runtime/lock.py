import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings

from assistant.errors import Failed
from assistant.site import address

# The children of a `serve` that was just killed need a moment to follow it.
PATIENCE = 1.5


def take(role: str) -> IO[str]:
    """Be this data folder's only server in a role, until every process that shares the file has ended."""
    file = _open(role)
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if _try(file):
            return file
        time.sleep(0.02)
    where = f" at {address.local()}" if role == "web" else ""
    raise Failed(
        f"Nightdesk is already running on {settings.DATA_DIR}{where}. "
        "Stop it first, or set NIGHTDESK_HOME to another folder."
    )


@contextmanager
def alone(job: str) -> Iterator[bool]:
    """Yields False at once if another process of this data folder is doing that job."""
    with _open(job) as file:
        yield _try(file)


def _open(name: str) -> IO[str]:
    return Path(settings.DATA_DIR, "run", f"{name}.lock").open("a")


def _try(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

import fcntl
import time
from pathlib import Path
from typing import IO

from django.conf import settings

from assistant.errors import Failed
from assistant.site import address

# The children of a `serve` that was just killed need a moment to follow it.
PATIENCE = 1.5


def take(role: str) -> IO[str]:
    """Be this data folder's only server in a role, until every process that shares the file has ended."""
    file = Path(settings.DATA_DIR, "run", f"{role}.lock").open("a")  # noqa: SIM115
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return file
    where = f" at {address.local()}" if role == "web" else ""
    raise Failed(
        f"Nightdesk is already running on {settings.DATA_DIR}{where}. "
        "Stop it first, or set NIGHTDESK_HOME to another folder."
    )

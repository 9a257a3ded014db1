"""Why Nightdesk cannot write, in words. It is observed on each look, since nothing can be recorded then."""

import shutil
import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import connection

# With less, SQLite's next write may fail, and a command's output has no room.
LEAST_FREE = 1_000_000
# Far longer than one of Nightdesk's own transactions.
LOCK_SECONDS = 0.5


def trouble(*, stalled: bool) -> str:
    """The lock is only tried when something has `stalled`, because that can take a while."""
    if shutil.disk_usage(settings.DATA_DIR).free < LEAST_FREE:
        return "The disk that holds Nightdesk's data folder is full. Free some space."
    if stalled and connection.vendor == "sqlite" and _is_locked():
        return "The database is locked. Close the program that has a transaction open on it."
    return ""


def _is_locked() -> bool:
    try:
        with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=LOCK_SECONDS)) as probe:
            probe.execute("BEGIN IMMEDIATE")
    except sqlite3.Error as error:
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False

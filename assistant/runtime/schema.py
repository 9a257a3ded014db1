"""Keeps the database's tables up to date, at little cost to a command when they already are."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

ADVISORY_LOCK = 0x6E696768  # Any number that every Nightdesk agrees on.


def migrate() -> None:
    with _turn():
        if _is_current():
            return
        if connection.vendor == "sqlite":
            # It is stored in the file, and setting it while others connect can fail.
            connection.cursor().execute("PRAGMA journal_mode=WAL")
        call_command("migrate", verbosity=0, skip_checks=True)


def _is_current() -> bool:
    """By file names, since Django's own plan would import every migration."""
    on_disk = {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    }
    return on_disk <= MigrationRecorder(connection).applied_migrations().keys()


@contextmanager
def _turn() -> Iterator[None]:
    """Commands that start together take turns, even on different machines."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            connection.cursor().execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
    else:
        with Path(settings.DATA_DIR, "run", "migrate.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

"""Keeps the database's tables up to date, at little cost to a command when they already are."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from assistant.errors import Failed

ADVISORY_LOCK = 0x6E696768  # Any number that every Nightdesk agrees on.
Keys = set[tuple[str, str]]  # of migrations: app and name


def migrate() -> None:
    with turn():
        done = applied()
        if unknown(done):
            raise Failed(
                "A newer Nightdesk has changed this database. Upgrade again, or go back with `nightdesk "
                f"restore --replace` and a before-migration file from {settings.DATA_DIR / 'backups'}."
            )
        if on_disk() <= done:
            return
        if connection.vendor == "sqlite":
            # It is stored in the file, and setting it while others connect can fail.
            connection.cursor().execute("PRAGMA journal_mode=WAL")
        call_command("migrate", verbosity=0, skip_checks=True)


def applied() -> Keys:
    return set(MigrationRecorder(connection).applied_migrations())


def on_disk() -> Keys:
    """By file names, since Django's own plan would import every migration."""
    return {
        (app.label, path.stem)
        for app in apps.get_app_configs()
        for path in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def unknown(migrations: Keys) -> Keys:
    """Those that only a later version has."""
    strange = {key for key in migrations - on_disk() if key[0] in apps.app_configs}
    if not strange:
        return strange
    squashed = MigrationLoader(None).replacements.values()
    return strange - {key for migration in squashed for key in migration.replaces}


@contextmanager
def turn() -> Iterator[None]:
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

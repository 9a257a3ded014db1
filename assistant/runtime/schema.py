import fcntl
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def _is_current() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    """Bring the database up to date. Commands that start together take turns."""
    with Path(settings.DATA_DIR, "run", "migrate.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_current():
            return
        if connection.vendor == "sqlite":
            # It is stored in the file, and setting it while others connect can fail.
            connection.cursor().execute("PRAGMA journal_mode=WAL")
        call_command("migrate", verbosity=0, skip_checks=True)

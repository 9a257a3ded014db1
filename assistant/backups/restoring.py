"""Puts a backup in the database's place, wholly or not at all.

The tables are built as they were when the backup was made, filled, and then migrated like any others.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import DatabaseError, DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.backups import archive, shelf, tables
from assistant.errors import Failed
from assistant.models import Heartbeat
from assistant.runtime import heartbeats, lock, membership, schema

# Rows here are nobody's work.
AUTOMATIC_TABLES = ("assistant_heartbeat", "auth_permission", "django_content_type")
SQLITE_SUFFIXES = ("-wal", "-shm", "")


@dataclass
class Restored:
    manifest: archive.Manifest
    replaced: Path | None  # where the earlier data went
    notes: list[str]  # some may be blank


def restore(path: Path, *, replace: bool) -> Restored:
    if not path.is_file():
        raise ValidationError(f"There is no file {path}.")
    with path.open("rb") as file, ExitStack() as held:
        backup = archive.Reader(file)
        if schema.unknown(backup.migrations):
            raise backup.too_new(backup.manifest.version)
        for role in ("web", "worker"):
            held.enter_context(lock.take(role))
        held.enter_context(schema.turn())
        _refuse_other_machines()
        if (occupied := _is_occupied()) and not replace:
            raise Failed(
                "This Nightdesk already holds data, so nothing was changed. Add --replace to put the backup "
                f"in its place. What is here now is then kept in {shelf.folder()}."
            )
        replacing = _sqlite_replaced if connection.vendor == "sqlite" else _postgres_replaced
        aside = shelf.place(shelf.BEFORE_RESTORE) if occupied else None
        with replacing(aside) as replaced:
            _load(backup)
            # Django's own command, since these tables need no backup.
            call_command(migrate.Command(), verbosity=0, skip_checks=True)
            Heartbeat.objects.all().delete()  # Which ends every lease.
            notes = [membership.after_restore(), *(import_string(each)() for each in plugins.after_restore)]
    return Restored(backup.manifest, replaced, notes)


def _refuse_other_machines() -> None:
    if connection.vendor == "sqlite" or Heartbeat._meta.db_table not in tables.present():
        return
    beating = Heartbeat.objects.exclude(pk__in=heartbeats.silent()).only("host", "pid", "born")
    if hosts := sorted({beat.host for beat in beating if not heartbeats.is_gone(beat)}):
        raise Failed(
            f"Nightdesk is running on this database, from {', '.join(hosts)}. "
            f"Stop every `serve`, and try again {heartbeats.LEASE.seconds} seconds later."
        )


def _is_occupied() -> bool:
    try:
        return any(tables.has_rows(table) for table in tables.lasting() if table not in AUTOMATIC_TABLES)
    except DatabaseError:
        return True  # A damaged database may still hold what someone wants.


def _load(backup: archive.Reader) -> None:
    executor = MigrationExecutor(connection)
    # The apps that no backup holds are built now too, since on SQLite each later migration checks every row.
    nodes = {
        key: node
        for key, node in executor.loader.graph.node_map.items()
        if key in backup.migrations or key[0] in tables.PASSING_APPS
    }
    executor.migrate([key for key, node in nodes.items() if not any(c.key in nodes for c in node.children)])
    wanted = {table: sorted(tables.columns(table)) for table in tables.lasting()}
    found = {table: sorted(names) for table, names in backup.manifest.columns.items()}
    if odd := sorted(table for table in wanted | found if wanted.get(table) != found.get(table)):
        raise ValidationError(
            f"{backup.name} does not fit its own version's tables ({', '.join(odd)}). "
            "It is damaged, or from a modified Nightdesk. Nothing was changed."
        )
    try:
        with connection.constraint_checks_disabled(), transaction.atomic():
            if connection.vendor == "postgresql":  # A migration may have made them immediate.
                connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
            for table, names in backup.manifest.columns.items():
                tables.write(table, names, backup.batches(table))
            connection.check_constraints()
    except (DataError, IntegrityError) as error:
        raise ValidationError(
            f"The database refuses a row of {backup.name}: {' '.join(str(error).split())[:400]} "
            "Nothing was changed."
        ) from error


@contextmanager
def _sqlite_replaced(aside: Path | None) -> Iterator[Path | None]:
    """The work is done in a new file, so the old one need not even be readable."""
    live = Path(connection.settings_dict["NAME"])
    draft = live.with_name(live.name + archive.DRAFT_SUFFIX)
    kept = aside and _keep_sqlite(live, aside)
    connection.close()
    _remove(draft)
    connection.settings_dict["NAME"] = draft
    try:
        # Nothing in the draft needs to last until it is whole.
        connection.cursor().execute("PRAGMA journal_mode=MEMORY").execute("PRAGMA synchronous=OFF")
        yield kept
        connection.cursor().execute("PRAGMA journal_mode=WAL")
        connection.close()
        archive.sync(draft)
        _remove(live, SQLITE_SUFFIXES[:-1])  # Or the old file's log would be applied to the new one.
        draft.replace(live)
        archive.sync(live.parent)
    finally:
        connection.close()
        connection.settings_dict["NAME"] = live
        _remove(draft)


def _keep_sqlite(live: Path, aside: Path) -> Path:
    """As a backup if it can be read, and else byte for byte."""
    with suppress(DatabaseError):
        archive.write(aside)
        return aside
    connection.close()
    copy = aside.with_suffix(".sqlite3")
    for suffix in SQLITE_SUFFIXES:
        with suppress(FileNotFoundError):
            shutil.copy(f"{live}{suffix}", f"{copy}{suffix}")
    return copy


def _remove(database: Path, suffixes: tuple[str, ...] = SQLITE_SUFFIXES) -> None:
    for suffix in suffixes:
        Path(f"{database}{suffix}").unlink(missing_ok=True)


@contextmanager
def _postgres_replaced(aside: Path | None) -> Iterator[Path | None]:
    if aside:
        archive.write(aside)
    with transaction.atomic():
        for table in tables.present():
            connection.cursor().execute(f"DROP TABLE {tables.quote(table)} CASCADE")
        yield aside
    for table in tables.lasting():
        connection.cursor().execute(f"ANALYZE {tables.quote(table)}")

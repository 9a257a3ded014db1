"""Rows out of and into either database, by the tables' own shape and not through the models.

So a backup can be made of any version's tables, as it must be just before a migration. Values travel in
the form that Django stores in SQLite, which PostgreSQL can read too.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import connection

Batch = list[Sequence[Any]]

ROWS_AT_ONCE = 200
MIGRATIONS = "django_migrations"
# Any table that is named like this is taken for ours, since another version may have made it.
OWN_TABLES = ("assistant_", "processes_", "scheduler_", "axes_", "django_q_")
# Sign-ins must not work for whoever reads a backup, and queue messages are signed with one folder's key.
PASSING_APPS = ("axes", "django_q", "sessions")
PASSING_TABLES = ("axes_", "django_q_", "django_session", "assistant_signinlink", MIGRATIONS)
ESCAPED_NUL = re.compile(r"(\\\\)|\\u0000")

quote = connection.ops.quote_name


def present() -> list[str]:
    """Nightdesk's tables in this database, whichever version made them."""
    known = {MIGRATIONS, *(model._meta.db_table for model in apps.get_models(include_auto_created=True))}
    names = connection.introspection.table_names()
    return [name for name in names if name in known or name.startswith(OWN_TABLES)]


def lasting() -> list[str]:
    return [name for name in present() if not name.startswith(PASSING_TABLES)]


def columns(table: str) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {quote(table)} LIMIT 0")
        return [column[0] for column in cursor.description]


def has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {quote(table)} LIMIT 1")
        return cursor.fetchone() is not None


@contextmanager
def snapshot() -> Iterator[None]:
    """All reads see one moment. Unlike `atomic`, this keeps no writer waiting."""
    is_sqlite = connection.vendor == "sqlite"
    connection.cursor().execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ")
    try:
        yield
    finally:
        connection.connection.rollback()


def read(table: str, names: Sequence[str]) -> Iterator[Batch]:
    # In SQLite a plus sign changes no value, and keeps Django from parsing it.
    mark = "+" if connection.vendor == "sqlite" else ""
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(mark + quote(name) for name in names)} FROM {quote(table)}")
        while batch := cursor.fetchmany(ROWS_AT_ONCE):
            yield batch


def encode(batch: Batch) -> bytes:
    return json.dumps(batch, separators=(",", ":"), default=_plain).encode() + b"\n"


def decode(line: bytes) -> Batch:
    batch: Batch = json.loads(line, object_hook=lambda value: base64.b64decode(value["base64"]))
    return batch


def _plain(value: object) -> object:
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case date() | time() | Decimal():
            return str(value)
        case timedelta():
            return value // timedelta(microseconds=1)
        case UUID():
            return value.hex
        case bytes() | memoryview():
            return {"base64": base64.b64encode(value).decode()}
    raise TypeError(f"A backup has no form for {type(value).__name__} values.")


def write(table: str, names: Sequence[str], batches: Iterable[Batch]) -> None:
    target = f"{quote(table)} ({', '.join(map(quote, names))})"
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {quote(table)}")  # A migration may have added rows.
        if connection.vendor == "sqlite":
            for batch in batches:
                cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(names))})", batch)
            return
        cursor.execute(f"SELECT {', '.join(map(quote, names))} FROM {quote(table)} LIMIT 0")
        kinds = [column.type_display for column in cursor.description]
        with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for batch in batches:
                for row in batch:
                    copy.write_row(list(map(_for_postgres, row, kinds)))
        for each in connection.introspection.get_sequences(cursor, table):
            highest = f"SELECT max({quote(each['column'])}) FROM {quote(table)}"
            cursor.execute(f"SELECT setval(%s, ({highest}))", [quote(each["name"])])


def _for_postgres(value: Any, kind: str) -> Any:
    if not isinstance(value, str):
        return f"{value} microseconds" if kind == "interval" and value is not None else value
    # SQLite stores the NUL character, which PostgreSQL refuses.
    if kind == "jsonb":
        return ESCAPED_NUL.sub(lambda found: found[1] or "\ufffd", value)
    return value.replace("\0", "\ufffd")

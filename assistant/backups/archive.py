"""The backup file: a ZIP archive with a manifest, and for each table lines of rows in JSON."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.core.exceptions import ValidationError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from assistant.backups import tables
from assistant.errors import Failed

FORMAT = 1
MANIFEST = "nightdesk.json"
DRAFT_SUFFIX = ".unfinished"
# All that `zipfile` and `json` raise on bytes that have been changed.
DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError)


@dataclass
class Manifest:
    format: int
    version: str
    created: str
    database: str
    migrations: list[list[str]]  # app and name
    columns: dict[str, list[str]]  # by table
    rows: dict[str, int]  # by table

    @property
    def created_at(self) -> datetime:
        return datetime.fromisoformat(self.created)


def write(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner may read it."""
    try:
        handle, draft = tempfile.mkstemp(DRAFT_SUFFIX, f".{path.name[:100]}.", path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                manifest = _fill(file)
                file.flush()
                os.fsync(file.fileno())
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        sync(path.parent)
    except OSError as error:
        raise Failed(f"The backup {path} could not be written: {error.strerror}.") from error
    return manifest


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _fill(file: IO[bytes]) -> Manifest:
    # The quickest level takes a third of the time, for a slightly larger file.
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive, tables.snapshot():
        applied = MigrationRecorder(connection).applied_migrations()
        manifest = Manifest(
            format=FORMAT,
            version=version("nightdesk"),
            created=timezone.now().isoformat(),
            database=connection.vendor,
            migrations=sorted([app, name] for app, name in applied if app not in tables.PASSING_APPS),
            columns={table: tables.columns(table) for table in tables.lasting()},
            rows={},
        )
        for table, names in manifest.columns.items():
            manifest.rows[table] = 0
            with archive.open(_member(table), "w", force_zip64=True) as member:
                for batch in tables.read(table, names):
                    member.write(tables.encode(batch))
                    manifest.rows[table] += len(batch)
        archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1))
    return manifest


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"


class Reader:
    """A backup whose checksums are right. Any other file is refused as bad input."""

    def __init__(self, file: IO[bytes]) -> None:
        self.name = file.name
        with self._refusing("is not a Nightdesk backup, or is cut short"):
            self.archive = ZipFile(file)
            self.archive.getinfo(MANIFEST)
        with self._refusing():
            fields: dict[str, Any] = json.loads(self.archive.read(MANIFEST))
            if fields["format"] > FORMAT:
                raise self.too_new(fields["version"])
            self.manifest = Manifest(**fields)
            self.created_at = self.manifest.created_at
            self.migrations = {(app, name) for app, name in self.manifest.migrations}
            if self.archive.testzip() or self.manifest.rows.keys() != dict(self.manifest.columns).keys():
                raise BadZipFile

    def too_new(self, maker: str) -> ValidationError:
        return ValidationError(
            f"{self.name} was made by a newer Nightdesk (version {maker}), and this is "
            f"{version('nightdesk')}. Upgrade first. Nothing was changed."
        )

    def batches(self, table: str) -> Iterator[tables.Batch]:
        count = 0
        with self._refusing(), self.archive.open(_member(table)) as member:
            for line in member:
                batch = tables.decode(line)
                count += len(batch)
                yield batch
            if count != self.manifest.rows[table]:
                raise BadZipFile

    @contextmanager
    def _refusing(self, fault: str = "is damaged") -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise ValidationError(f"{self.name} {fault}. Try another copy. Nothing was changed.") from error

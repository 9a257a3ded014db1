"""The backups that Nightdesk makes by itself, in the data folder."""

import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone

from assistant.backups import archive

NIGHTLY, BEFORE_MIGRATION, BEFORE_RESTORE = "nightly", "before-migration", "before-restore"
KEPT_BEFORE_MIGRATION = 3
# A draft that nothing has written to for this long was left by a process that was killed.
ABANDONED_SECONDS = 3600


def folder() -> Path:
    return Path(settings.DATA_DIR, "backups")


def name(occasion: str) -> str:
    return f"{occasion}-{timezone.now():%Y%m%d-%H%M%S}Z.zip"


def made(occasion: str) -> list[Path]:
    """Oldest first."""
    return sorted(folder().glob(f"{occasion}-????????-??????Z.zip"))


def place(occasion: str) -> Path:
    folder().mkdir(mode=0o700, exist_ok=True)
    return folder() / name(occasion)


def add(occasion: str, keep: int) -> Path:
    """Older ones go only once the new one is safe."""
    for draft in folder().glob(f".*{archive.DRAFT_SUFFIX}"):
        if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
            draft.unlink()
    manifest = archive.write(path := place(occasion))
    # Never the new one, which does not sort last if the clock was once ahead.
    others = [each for each in reversed(made(occasion)) if each != path]
    # Each try of a migration that fails makes one, and those must not push out the earlier version's.
    if occasion == BEFORE_MIGRATION and others and _migrations_in(others[0]) == manifest.migrations:
        others.pop(0).unlink()
    for old in others[keep - 1 :]:
        old.unlink()
    return path


def _migrations_in(path: Path) -> list[list[str]]:
    with suppress(ValidationError), path.open("rb") as file:
        return archive.Reader(file).manifest.migrations
    return []


def nightly_age() -> float | None:
    """Seconds since the latest nightly backup."""
    return min((abs(time.time() - path.stat().st_mtime) for path in made(NIGHTLY)), default=None)

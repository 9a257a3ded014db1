"""The backups that Nightdesk makes by itself, in the data folder."""

import time
from pathlib import Path

from django.conf import settings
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
    archive.write(path := place(occasion))
    # Never the new one, which does not sort last if the clock was once ahead.
    others = [each for each in made(occasion) if each != path]
    for old in others[::-1][keep - 1 :]:
        old.unlink()
    return path


def nightly_age() -> float | None:
    """Seconds since the latest nightly backup."""
    return min((abs(time.time() - path.stat().st_mtime) for path in made(NIGHTLY)), default=None)

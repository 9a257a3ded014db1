"""Which paths a run may touch."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from assistant.errors import Failed
from assistant.models import Run

# Under the user's home. Hidden even when the working directory contains them.
CREDENTIAL_STORES = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".password-store",
    ".mozilla",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/chromium",
    ".config/google-chrome",
    ".local/share/keyrings",
    "Library/Keychains",
)
# Listed, but opened only when asked for by name.
BULKY = {".git", ".venv", "venv", "node_modules", "__pycache__", ".mypy_cache", ".tox"}
MOST_WALKED = 50_000
# The kernel dates files by a clock that lags a little, in seconds.
STAMP_SLACK = 0.02


class TooLarge(Exception):
    """A walk has reached a limit, which the message names."""


def hidden_places() -> list[Path]:
    return [settings.DATA_DIR, *((Path.home() / name).resolve() for name in CREDENTIAL_STORES)]


def is_hidden(path: Path) -> bool:
    # Without regard to case, which some file systems ignore.
    folded = Path(str(path).casefold())
    return any(folded.is_relative_to(str(place).casefold()) for place in hidden_places())


def root(run: Run) -> Path:
    """The run's working directory. A conversation that names none has a private one."""
    if not run.workdir:
        return Path(settings.DATA_DIR, "work", str(run.conversation_id))
    return Path(run.workdir).resolve()


def require(run: Run) -> None:
    if run.workdir and not Path(run.workdir).is_dir():
        raise Failed(f"The working directory {run.workdir} does not exist. Restore it, or edit the task.")


def locate(run: Run, name: str, *, folder_too: bool = False) -> Path:
    """Where a path from the model really leads. PermissionError if the run may not go there."""
    folder = root(run)
    try:
        path = (folder / name).resolve()
    except (ValueError, RuntimeError) as error:  # A NUL, or a loop of links.
        raise PermissionError(f"“{name}” is not a usable path.") from error
    if not path.is_relative_to(folder):
        raise PermissionError(f"{name} is outside the working directory. Use a path inside it.")
    if path == folder and not folder_too:  # A private one may not exist yet, and must not be made a file.
        raise PermissionError(f"“{name}” is the working directory itself. Name a file in it.")
    if run.workdir and is_hidden(path):
        raise PermissionError(f"{name} is private, and no run may use it.")
    return path


def walk(run: Run, start: Path) -> Iterator[Path]:
    """A file, or what is in a folder, nearest first. It follows no link, and passes over hidden places."""
    if start.is_file():
        yield start
    hidden = {str(place).casefold() for place in hidden_places()}
    folders, walked = deque([start]), 0
    while folders:
        with suppress(OSError):  # It is gone, or closed to this user.
            for path in sorted(folders.popleft().iterdir(), key=str):
                if (walked := walked + 1) > MOST_WALKED:
                    raise TooLarge(f"{MOST_WALKED:,} files")
                if str(path).casefold() in hidden:
                    continue
                yield path
                if path.name not in BULKY and path.is_dir() and not path.is_symlink():
                    folders.append(path)


def changed_since(run: Run, moment: float) -> Iterator[str]:
    folder = root(run)
    with suppress(TooLarge):
        for path in walk(run, folder):
            with suppress(OSError):
                if path.lstat().st_ctime + STAMP_SLACK >= moment and not path.is_dir():
                    yield str(path.relative_to(folder))

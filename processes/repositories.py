"""Finds the files through which git, outside a sandbox, would run what a command inside had written."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from assistant.agent import workdir

# Each start of a command looks through them, nearest first.
MOST_FOLDERS = 2_000
# It makes git take its hooks and settings from another folder.
REDIRECT = "commondir"
CONTROLS = ("hooks", "config", "config.worktree", REDIRECT)


def _folders(top: Path, closed: set[str]) -> Iterator[Path]:
    """Follows no link."""
    waiting = deque([top])
    for _ in range(MOST_FOLDERS):
        if not waiting:
            return
        yield (folder := waiting.popleft())
        with suppress(OSError), os.scandir(folder) as entries:
            inner = (each for each in entries if each.is_dir(follow_symlinks=False))
            waiting += (Path(each) for each in inner if each.name not in closed)


def within(folder: Path) -> Iterator[Path]:
    """Each `.git` in a folder, which may be a file, and git's folders for its submodules and worktrees."""
    # The user runs no git in a conversation's own folder, and a clone there should be removable.
    private = folder.is_relative_to(settings.DATA_DIR)
    for each in [folder] if private else _folders(folder, workdir.BULKY):
        if os.access(git := each / ".git", os.F_OK):
            yield git
            for kind in ("modules", "worktrees"):
                inner = _folders(git / kind, {"objects", "refs", "logs"})
                yield from (path for path in inner if os.access(path / "HEAD", os.F_OK))


def fill(git: Path) -> None:
    """Make the controls that are missing but would be obeyed, since only what exists can be read-only."""
    with suppress(OSError):
        linked = git.parent.name == "worktrees" and (git / REDIRECT).exists()
        if not (linked or os.path.lexists(git / "hooks")):
            (git / "hooks").mkdir()
        shared = git.parents[1] if linked else git
        if b"worktreeconfig" in (shared / "config").read_bytes().lower():
            (git / "config.worktree").touch(exist_ok=False)


def absent_redirects(folders: list[str]) -> list[str]:
    """Git would obey even an empty one, so these cannot be filled. They are removed when the command ends."""
    paths = (git / REDIRECT for folder in folders for git in within(Path(folder)))
    return [str(path) for path in paths if not os.path.lexists(path)]

"""Which processes belong to a launch. A stored pid alone never proves it."""

import shlex
from contextlib import suppress

import psutil

from assistant.redaction import Redactor
from processes import keeper
from processes.models import Launch


def is_kept(launch: Launch) -> bool:
    """While its pipe has a reader the keeper lives, so its pid is still its own."""
    return keeper.poke(launch.folder / keeper.CONTROL, b"")


def members(launch: Launch) -> list[psutil.Process]:
    """The live descendants of a launch's keeper, each followed by its own."""
    if launch.keeper_pid and is_kept(launch):
        with suppress(psutil.Error):
            return _in_tree_order(psutil.Process(launch.keeper_pid))
    return []


def _in_tree_order(root: psutil.Process) -> list[psutil.Process]:
    lineage: dict[int, tuple[int, ...]] = {}
    found = []
    for process in filter(_lives, root.children(True)):
        with suppress(psutil.Error):
            lineage[process.pid] = (*lineage.get(process.ppid(), ()), process.pid)
            found.append(process)
    return sorted(found, key=lambda process: lineage[process.pid])


def survivors(launch: Launch) -> list[psutil.Process]:
    """What can still be proved to be a launch's once its keeper is gone."""
    if launch.pid and launch.identity:
        with suppress(psutil.Error):
            first = psutil.Process(launch.pid)
            if keeper.identity(launch.pid) == launch.identity:
                return [each for each in (first, *first.children(True)) if _lives(each)]
    return []


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def line_of(process: psutil.Process, redact: Redactor) -> str:
    with suppress(psutil.Error):
        words = process.cmdline() or [process.name()]
        if process.name() == "bwrap":  # Its arguments are a long list of mounts.
            return "bwrap (the sandbox)"
        # Redacted before it is quoted or cut, either of which could disguise a secret.
        words = list(map(redact, words))
        return (words[0] if len(words) == 1 else shlex.join(words))[:500]
    return ""

"""Builds bubblewrap's command line. A sandbox sees only the mounts that are listed here."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path

from django.conf import settings

from assistant.agent import workdir
from processes import repositories

# Not all of `/`: the sockets under /run and /var would be a way out, even when read-only.
SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/nix/store", "/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu", "/etc/resolv.conf"),
)
# Root owns these, so it could read them with no capability at all.
SYSTEM_SECRETS = (
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssh",
    "/etc/ssl/private",
)
ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--new-session")


class Access(Enum):
    READ = auto()
    WRITE = auto()
    SCRATCH = auto()  # empty, writable, and gone afterwards
    HIDDEN = auto()


def works() -> bool:
    return not problem()


@cache
def problem() -> str:
    """Why no sandbox can be made on this machine. Blank if one can."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed. On Linux, install the package bubblewrap."
    try:
        trial = subprocess.run(
            command(["/bin/sh", "-c", ":"], Path("/")), capture_output=True, timeout=20, check=False, env={}
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap could not be run: {error}"
    said = trial.stderr.decode(errors="replace").strip()
    return f"bubblewrap cannot make a sandbox on this machine ({said})." if trial.returncode else ""


def is_private(path: Path) -> bool:
    """Whether no sandbox may show this real path. Conversations' own folders lie in the data folder."""
    return workdir.is_hidden(path) and settings.DATA_DIR / "work" not in path.parents


def command(
    argv: Sequence[str],
    folder: Path,
    *,
    tools: Iterable[Path] = (),
    readable: Iterable[Path] = (),
    writable: Iterable[Path] = (),
    network: bool = False,
) -> list[str]:
    layout, home = Layout(), _real(Path.home())
    for path in map(Path, SYSTEM):
        layout.include(path)
    chosen = dict.fromkeys(readable, Access.READ) | dict.fromkeys(writable, Access.WRITE)
    for path, access in chosen.items():
        layout.show(path, access)
    for path in (Path("/tmp"), Path("/var/tmp"), Path.home()):
        if _real(path) != Path("/") and not any(_real(path).is_relative_to(_real(each)) for each in chosen):
            layout.put(path, Access.SCRATCH)
    for path in tools:
        if (
            path.is_absolute()
            and not home.is_relative_to(real := _real(path))
            and not workdir.is_hidden(real)
        ):
            layout.include(path)
    for path in (*workdir.hidden_places(), *map(Path, SYSTEM_SECRETS)):
        layout.restrict(path, Access.HIDDEN)
    for path, access in chosen.items():
        if access is Access.WRITE:
            for git in repositories.within(path):
                _guard_git(layout, git)
    # No --die-with-parent: it would kill a server that puts itself in the background.
    options = [*ISOLATION, *(["--share-net"] if network else []), *layout.options(), "--chdir", str(folder)]
    return [shutil.which("bwrap") or "bwrap", *options, "--", *argv]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _exists(path: Path) -> bool:
    """Unlike Path.exists, this does not raise for another user's folder on PATH."""
    return os.access(path, os.F_OK)


def _guard_git(layout: "Layout", git: Path) -> None:
    if not git.is_dir():  # In a worktree it is a file that names the real folder.
        layout.restrict(git, Access.READ)
        return
    if layout.access(_real(git)) is Access.WRITE:
        repositories.fill(git)
    for name in repositories.CONTROLS:
        layout.restrict(git / name, Access.READ)


class Layout:
    """Everything is mounted at its real path, so that no link gives a second way to a hidden place."""

    def __init__(self) -> None:
        self.mounts: dict[Path, Access] = {}
        self.links: dict[Path, Path] = {}

    def access(self, real: Path) -> Access | None:
        return next((self.mounts[each] for each in (real, *real.parents) if each in self.mounts), None)

    def is_shown(self, real: Path) -> bool:
        return self.access(real) in (Access.READ, Access.WRITE)

    def put(self, path: Path, access: Access) -> None:
        self.mounts[_real(path)] = access
        self._keep_links(path)

    def show(self, path: Path, access: Access) -> None:
        if _exists(path):
            self.put(path, access)

    def include(self, path: Path) -> None:
        """Show it read-only, unless it is in sight already."""
        if self.is_shown(_real(path)):
            self._keep_links(path)
        else:
            self.show(path, Access.READ)

    def restrict(self, path: Path, access: Access) -> None:
        real = _real(path)
        if not (_exists(real) and self.is_shown(real)):
            return
        # A mount point cannot be renamed. Else one command could move the parent, for the next to read.
        for parent in real.parents:
            if self.access(parent) is Access.WRITE:
                self.mounts[parent] = Access.WRITE
        self.mounts[real] = access

    def _keep_links(self, path: Path) -> None:
        for each in (path, *path.parents):
            if _exists(each) and each.is_symlink():
                self.links[_real(each.parent) / each.name] = _real(each)

    def options(self) -> list[str]:
        steps = {path: _mount(path, access) for path, access in self.mounts.items()}
        steps |= {Path("/proc"): ["--proc", "/proc"], Path("/dev"): ["--dev", "/dev"]}
        for path, target in self.links.items():
            if not self.is_shown(path):
                steps[path] = ["--symlink", str(target), str(path)]
        options = [word for path in sorted(steps) for word in steps[path]]
        # Last, since mount points had to be made in them. A write there should fail, not vanish.
        sealed = [path for path, access in self.mounts.items() if access is Access.HIDDEN and path.is_dir()]
        for path in sealed if Path("/") in self.mounts else [*sealed, Path("/")]:
            options += ["--remount-ro", str(path)]
        return options


def _mount(path: Path, access: Access) -> list[str]:
    match access:
        case Access.READ:
            return ["--ro-bind", str(path), str(path)]
        case Access.WRITE:
            return ["--bind", str(path), str(path)]
        case Access.SCRATCH:
            return ["--tmpfs", str(path)]
        case Access.HIDDEN:
            return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]

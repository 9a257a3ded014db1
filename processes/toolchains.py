"""The parts of the user's files that their compilers, interpreters and git need inside a sandbox."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

# Under the user's home. None of these holds a credential, unlike `.cargo` or `.gitconfig`.
IN_HOME = (
    ".pyenv",
    ".nvm",
    ".rbenv",
    ".asdf",
    ".volta",
    ".sdkman",
    ".rustup",
    ".cargo/registry",
    ".local/pipx",
    ".local/share/pipx",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/mise",
    ".tool-versions",
    ".config/git/ignore",
    ".gitignore",
    ".gitignore_global",
)
# Variables that name a version manager's folder when it is not in the usual place.
ROOT_VARIABLES = (
    "PYENV_ROOT",
    "NVM_DIR",
    "RBENV_ROOT",
    "ASDF_DATA_DIR",
    "RUSTUP_HOME",
    "JAVA_HOME",
    "GOROOT",
)
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")


def places(env: Mapping[str, str], workdir: Path) -> Iterator[Path]:
    """Paths to show read-only. Some may not exist."""
    yield from (Path.home() / name for name in IN_HOME)
    yield from (Path(env[name]) for name in ROOT_VARIABLES if name in env)
    on_path = [Path(entry) for entry in env.get("PATH", "").split(os.pathsep)]
    for folder in on_path:
        yield from _installation(folder)
    for venv in (workdir / ".venv", workdir / "venv", *(folder.parent for folder in on_path)):
        yield from _venv(venv)


def _installation(programs: Path) -> Iterator[Path]:
    beside = BESIDE_BIN if programs.name == "bin" else ()
    for path in (programs, *(programs.parent / name for name in beside)):
        # A run that may write here could leave a link that leads to the user's documents.
        if Path(os.path.realpath(path)).name in (path.name, "lib"):
            yield path


def _venv(venv: Path) -> Iterator[Path]:
    """A venv and its interpreter. A run may have made the link to that, so it has to lead to a real one."""
    with suppress(OSError):
        if (venv / "pyvenv.cfg").is_file():
            yield from _installation(venv / "bin")
            python = venv / "bin" / "python"
            prefix = Path(os.path.realpath(python)).parent.parent
            if any(prefix.glob("lib*/python3*/os.py")):
                yield from _installation(prefix / "bin")
                # uv reaches 3.12.4 through a link named 3.12.
                named = python.parent / python.readlink()
                if named.parent.parent.resolve() == prefix:
                    yield from _installation(named.parent)

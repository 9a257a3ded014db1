"""What git needs to commit and push from a command, and where a repository stands."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

Setting = tuple[str, str]

PERSONAL = r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|excludesfile)|pull\.rebase)$"
TOKEN = "GIT_TOKEN"
SERVICE_TOKENS = {
    "GH_TOKEN": "https://github.com",
    "GITHUB_TOKEN": "https://github.com",
    "GITLAB_TOKEN": "https://gitlab.com",
}
# How git says that it wants a sign-in or is held back, and what the model is then told.
ADVICE = {
    r"\.git/(config|hooks).*(resource busy|Read-only)": (
        "A repository's hooks and config cannot be changed or removed. Use git -c, or clone into /tmp."
    ),
    "could not read (Username|Password)": f'To sign in, call again with secrets=["{TOKEN}"].',
    r"Permission denied \(publickey|Host key verification failed": (
        "SSH needs the grant ssh-agent, a key in the user's agent, and a host that they know."
    ),
}


def _ask(folder: Path, *arguments: str) -> str:
    """Blank where there is no git, or no repository. Only for subcommands that run no hook or filter."""
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, timeout=2, check=False)
        return "" if done.returncode else os.fsdecode(done.stdout)
    return ""


def _settings(folder: Path, pattern: str) -> list[Setting]:
    entries = _ask(folder, "config", "--null", "--get-regexp", pattern).split("\0")
    return [entry.partition("\n")[::2] for entry in entries if entry]


def head(folder: Path) -> str:
    """The commit and branch that are checked out. Blank outside a repository."""
    if not (words := _ask(folder, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()):
        return ""
    branch = words[-1].removeprefix("refs/heads/").encode(errors="replace").decode()
    return words[0][:12] if branch == "HEAD" else f"{words[0][:12]} on {branch}"


def configured(env: Mapping[str, str], folder: Path, *, personal: bool = False) -> dict[str, str]:
    """`env` with git's settings added. The user's `.gitconfig` stays out of a sandbox: it may hold tokens."""
    settings = [*(_settings(folder, PERSONAL) if personal else []), *_sign_ins(env, folder)]
    if not settings or "GIT_CONFIG_COUNT" in env:
        return dict(env)
    added = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **added}


def _sign_ins(env: Mapping[str, str], folder: Path) -> Iterator[Setting]:
    tokens = {f"credential.{server}": name for name, server in SERVICE_TOKENS.items() if name in env}
    if TOKEN in env:
        tokens |= dict.fromkeys(_own_servers(folder), TOKEN)
    for section, name in tokens.items():
        yield f"{section}.helper", ""  # Drops the user's own helpers, which would store the token.
        yield f"{section}.helper", f'!f() {{ printf "password=%s\\n" "${name}"; }}; f'
        yield f"{section}.username", "x-access-token"  # A name in the remote's address comes first.


def _own_servers(folder: Path) -> Iterator[str]:
    """Sections for the repository's remotes, so that a submodule's server gets no token. A clone has none."""
    if not (remotes := _settings(folder, r"^remote\..*\.(push)?url$")):
        yield "credential"
    for _, address in remotes:
        with suppress(ValueError):
            parts = urlsplit(address)
            if parts.scheme in ("http", "https"):
                yield f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def advice(output: str) -> str:
    return next((words for sign, words in ADVICE.items() if re.search(sign, output)), "")

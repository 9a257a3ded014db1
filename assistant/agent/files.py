"""The file tools."""

import asyncio
import difflib
import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path

from pydantic import Field, PrivateAttr

from assistant import redaction, vault, wording
from assistant.agent import grants, workdir
from assistant.agent.tool import Job, Tool, ToolError, approval
from assistant.models import Pause

LARGEST_FILE = 5_000_000
PAGE = 16_000
# Above this a diff can take minutes, so the approval shows the whole new text.
MOST_DIFF_LINES = 2_000


def _read(path: Path) -> str:
    if not path.is_file():
        raise ToolError(f"{path.name} is not a file." if path.exists() else f"There is no file {path.name}.")
    if path.stat().st_size > LARGEST_FILE:
        raise ToolError(f"{path.name} is over {LARGEST_FILE // 1_000_000} MB, the limit for file tools.")
    return path.read_bytes().decode(errors="replace")


class ReadFile(Tool):
    """Read a text file in the working directory."""

    name = "read_file"
    path: str
    offset: int = Field(0, ge=0)

    async def perform(self, job: Job) -> str:
        text = await asyncio.to_thread(lambda: _read(workdir.locate(job.run, self.path)))
        # Before cutting, or a secret could straddle two pages.
        text, end = job.redact(text), self.offset + PAGE
        more = f"\n[Cut at character {end:,} of {len(text):,}. Read on with offset={end}.]"
        return (text[self.offset : end] or "[Nothing there.]") + (more if len(text) > end else "")


class WriteFile(Tool):
    """Write a text file in the working directory. [secret:NAME] becomes that secret, if named in secrets."""

    name = "write_file"
    has_side_effects = True
    path: str
    content: str
    secrets: list[str] | None = None
    _text: str = PrivateAttr("")
    _target: Path = PrivateAttr()

    def secret_names(self) -> list[str]:
        return [vault.clean_name(name) for name in self.secrets or ()]

    def needs(self, job: Job) -> Pause | None:
        path = self._target = workdir.locate(job.run, self.path)
        old = _read(path) if path.exists() else ""
        shown = job.redact(old)
        listed = {redaction.marker(name).lower() for name in self.secret_names()}
        for marker in set(job.redact.spellings.values()):
            if marker.lower() in listed:
                continue
            if marker in self.content and marker in shown and marker not in old:
                raise ToolError(f"That would replace a real secret with {marker}. List its name in secrets.")
        # Git runs what its own folder names, so no blanket grant reaches in there.
        relative = path.relative_to(workdir.root(job.run))
        blanket = "write" in job.grants and ".git" not in map(str.casefold, relative.parts)
        wanted = [] if blanket else [f"write:{path}"]
        wanted += [f"secret:{name}" for name in self.secret_names()]
        lacking = [name for name in wanted if not grants.covers(job.grants, name)]
        if not lacking:
            return None
        using = f", with the secret {', '.join(self.secret_names())}" if self.secrets else ""
        prompt = f"{'Change' if path.exists() else 'Create'} {path}{using}?"
        state = hashlib.sha256(old.encode()).hexdigest()
        return approval(prompt, _diff(shown, self.content), always=lacking, state=state)

    def apply(self, job: Job) -> None:
        values = {}
        for name in self.secret_names():
            if secret := vault.find(name):
                values[redaction.marker(name).lower()] = vault.reveal(secret)
        # Names ignore case. In one pass, so that no value is itself read as a marker.
        self._text = re.sub(
            r"\[secret:\w+]", lambda found: values.get(found[0].lower(), found[0]), self.content
        )

    async def perform(self, job: Job) -> str:
        data = self._text.encode(errors="replace")
        await asyncio.to_thread(_replace, self._target, data, 0o600 if self.secrets else 0o666)
        return f"Wrote {wording.counted(len(data), 'byte')} to {self._target}."


def _diff(old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) > MOST_DIFF_LINES:
        return f"All {len(before):,} lines are replaced by:\n" + "\n".join(f"+{line}" for line in after)
    lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    return "\n".join(lines) or "(No line changes.)"


def _replace(path: Path, data: bytes, new_mode: int) -> None:
    """Write beside the file and rename, so that a crash leaves the old text or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".nightdesk-{uuid.uuid4().hex}")
    try:
        draft.touch(new_mode, exist_ok=False)
        if path.exists():
            shutil.copymode(path, draft)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

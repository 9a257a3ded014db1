"""The tools that read and change one file."""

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
from assistant.agent.tool import Job, Tool, ToolError, approval, page
from assistant.models import Call, Pause

LARGEST_FILE = 5_000_000
# Above this a diff can take minutes, so the approval shows the changed stretch whole.
MOST_DIFF_LINES = 2_000
CONTEXT_LINES = 3


def read(path: Path) -> str:
    """Bytes that are not UTF-8 survive an edit, and redaction masks them."""
    if not path.is_file():
        raise ToolError(f"{path.name} is not a file." if path.exists() else f"There is no file {path.name}.")
    if path.stat().st_size > LARGEST_FILE:
        raise ToolError(f"{path.name} is over {LARGEST_FILE // 1_000_000} MB, the limit for file tools.")
    return path.read_bytes().decode(errors="surrogateescape")


class ReadFile(Tool):
    """Read a text file."""

    name = "read_file"
    uses_disk = True
    path: str
    offset: int = Field(0, ge=0)

    async def perform(self, job: Job) -> str:
        text = await asyncio.to_thread(lambda: read(workdir.locate(job.run, self.path)))
        return page(job.redact(text), self.offset)


class FileChange(Tool):
    has_side_effects = True
    uses_disk = True
    path: str
    _text: str = PrivateAttr("")
    _target: Path = PrivateAttr()

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.FILE, self.path

    def _changed(self, job: Job, old: str) -> str:
        raise NotImplementedError

    def needs(self, job: Job) -> Pause | None:
        path = self._target = workdir.locate(job.run, self.path)
        old = read(path) if path.exists() else ""
        self._text = self._changed(job, old)
        # Git runs what its own folder names, so no blanket grant reaches in there.
        relative = path.relative_to(workdir.root(job.run))
        blanket = "write" in job.grants and ".git" not in map(str.casefold, relative.parts)
        wanted = [] if blanket else [f"write:{path}"]
        wanted += [f"secret:{name}" for name in self.secret_names()]
        lacking = [name for name in wanted if not grants.covers(job.grants, name)]
        if not lacking:
            return None
        using = f", with the secret {', '.join(self.secret_names())}" if self.secret_names() else ""
        prompt = f"{'Change' if path.exists() else 'Create'} {path}{using}?"
        state = hashlib.sha256(old.encode(errors="surrogateescape")).hexdigest()
        return approval(prompt, _diff(job.redact(old), job.redact(self._text)), always=lacking, state=state)

    async def perform(self, job: Job) -> str:
        data = self._text.encode(errors="surrogateescape")
        await asyncio.to_thread(_replace, self._target, data, 0o600 if self.secret_names() else 0o666)
        return f"Wrote {wording.counted(len(data), 'byte')} to {self._target}."


class WriteFile(FileChange):
    """Write a text file. [secret:NAME] becomes that secret, if named in secrets."""

    name = "write_file"
    content: str
    secrets: list[str] | None = None

    def secret_names(self) -> list[str]:
        return [vault.clean_name(name) for name in self.secrets or ()]

    def _changed(self, job: Job, old: str) -> str:
        shown = job.redact(old)
        listed = {redaction.marker(name).lower() for name in self.secret_names()}
        for marker in set(job.redact.spellings.values()):
            if marker.lower() in listed:
                continue
            if marker in self.content and marker in shown and marker not in old:
                raise ToolError(f"That would replace a real secret with {marker}. List its name in secrets.")
        return self.content

    def apply(self, job: Job) -> None:
        values = {}
        for name in self.secret_names():
            if secret := vault.find(name):
                values[redaction.marker(name).lower()] = vault.reveal(secret)
        # Names ignore case. In one pass, so that no value is itself read as a marker.
        self._text = re.sub(
            r"\[secret:\w+]", lambda found: values.get(found[0].lower(), found[0]), self.content
        )


class EditFile(FileChange):
    """Replace one unique piece of a file."""

    name = "edit_file"
    old: str = Field(min_length=1)
    new: str

    def _changed(self, job: Job, old: str) -> str:
        if not self._target.exists():
            raise ToolError(f"There is no file {self.path}. Use write_file to make it.")
        before, after = self.old, self.new
        if old.count("\r\n") == old.count("\n") > 0:
            before, after = (re.sub("\r?\n", "\r\n", text) for text in (before, after))
        # Only between secrets, or whether it matched would give one away.
        parts = re.split(f"({job.redact.pattern.pattern})", old)
        if (count := sum(part.count(before) for part in parts[::2])) != 1:
            advice = "Give more of the text around it." if count else "Copy it exactly, without secrets."
            raise ToolError(f"The old text is in {self.path} {wording.counted(count, 'time')}. {advice}")
        parts[::2] = [part.replace(before, after) for part in parts[::2]]
        return "".join(parts)


def _diff(old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    if len(before) + len(after) <= MOST_DIFF_LINES:
        return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:]) or "(No line changes.)"
    head = _shared_start(before, after)
    tail = _shared_start(before[head:][::-1], after[head:][::-1])
    lines = [f"@@ from line {head + 1:,} @@"]
    lines += [f" {line}" for line in before[max(head - CONTEXT_LINES, 0) : head]]
    lines += [f"-{line}" for line in before[head : len(before) - tail]]
    lines += [f"+{line}" for line in after[head : len(after) - tail]]
    return "\n".join(lines)


def _shared_start(one: list[str], other: list[str]) -> int:
    unlike = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(one), len(other)))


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

"""The tools that list and search the working directory."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import Field

from assistant.agent import files, workdir
from assistant.agent.tool import PAGE, Job, Tool, ToolError

MOST_LINES = 150
# Of a matching line, on each side of the match.
AROUND = 100
MOST_SEARCHED_BYTES = 100_000_000


class Finder(Tool):
    uses_disk = True
    path: str = "."
    offset: int = Field(0, ge=0, le=workdir.MOST_WALKED)

    async def perform(self, job: Job) -> str:
        return await asyncio.to_thread(self._page, job)

    def _page(self, job: Job) -> str:
        start = workdir.locate(job.run, self.path, folder_too=True)
        if not start.exists() and start != workdir.root(job.run):
            raise ToolError(f"There is no {self.path}. List the folder above it.")
        lines: list[str] = []
        try:
            for line in islice(self._lines(job, start), self.offset, None):
                if len(lines) == MOST_LINES or (lines and sum(map(len, [*lines, line])) > PAGE):
                    lines.append(f"[There are more. Read on with offset={self.offset + len(lines)}.]")
                    break
                lines.append(line)
        except workdir.TooLarge as error:
            return "\n".join([*lines, f"[Stopped after {error}. Give a narrower path.]"])
        return "\n".join(lines) or "[Nothing found.]"

    def _lines(self, job: Job, start: Path) -> Iterator[str]:
        raise NotImplementedError


class ListFiles(Finder):
    """List the working directory."""

    name = "list_files"

    def _lines(self, job: Job, start: Path) -> Iterator[str]:
        root = workdir.root(job.run)
        for path in workdir.walk(job.run, start):
            with suppress(FileNotFoundError):
                name = path.relative_to(root)
                if path.is_symlink():
                    yield f"{name} (link)"
                elif path.is_dir():
                    yield f"{name}/" + (" (not opened)" if path.name in workdir.BULKY else "")
                else:
                    yield f"{name} ({path.stat().st_size:,} bytes)"


class SearchFiles(Finder):
    """Find lines that hold this text, in any case."""

    name = "search_files"
    text: str = Field(min_length=1)

    def _lines(self, job: Job, start: Path) -> Iterator[str]:
        root, wanted, searched = workdir.root(job.run), self.text.lower(), 0
        for path in workdir.walk(job.run, start):
            if path.is_symlink() or not path.is_file():
                continue
            name = path.relative_to(root)
            try:
                text = files.read(path)
            except (ToolError, OSError):
                yield f"{name}: [not searched: too large or unreadable]"
                continue
            if (searched := searched + len(text)) > MOST_SEARCHED_BYTES:
                raise workdir.TooLarge(f"{MOST_SEARCHED_BYTES // 1_000_000} MB")
            if "\0" in text or wanted not in text.lower():
                continue
            # Matched again once redacted, or a secret could be guessed letter by letter.
            for number, line in enumerate(job.redact(text).split("\n"), 1):
                if (at := line.lower().find(wanted)) >= 0:
                    yield f"{name}:{number}: {line[max(at - AROUND, 0) : at + len(wanted) + AROUND].strip()}"

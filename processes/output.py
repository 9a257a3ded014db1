"""Reads a launch's output file, which its keeper may be writing or cutting at the same time.

Of another machine's launch it reads the excerpt in the database.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from assistant import vault
from processes import keeper
from processes.models import Excerpt, Launch

# Colours, cursor movements and window titles.
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[ -/]*[0-~])")
COLOUR = re.compile(r"\x1b\[[0-9;]{0,60}m")
CUT = re.compile(re.escape(keeper.CUT_NOTE).replace(re.escape("{:,}"), "([0-9,]+)").encode())
MOST_MATCHES = 200
AROUND_MATCH = 200


@dataclass
class Summary:
    size: int = 0
    cut: int = 0  # bytes that the cap took away
    written_at: datetime | None = None


def _excerpt(launch: Launch) -> Excerpt:
    return Excerpt.objects.filter(launch=launch).first() or Excerpt(data=b"", size=0, cut=0)


def summary(launch: Launch) -> Summary:
    if not launch.is_here:
        excerpt = _excerpt(launch)
        return Summary(excerpt.size, excerpt.cut, excerpt.written_at)
    with suppress(OSError), launch.log_path.open("rb") as file:
        stat = os.fstat(file.fileno())
        if stat.st_size:
            return Summary(stat.st_size, _cut(file.readline(100)), datetime.fromtimestamp(stat.st_mtime, UTC))
    return Summary()


def _cut(start: bytes) -> int:
    return int(found[1].replace(b",", b"")) if (found := CUT.match(start)) else 0


def plain(text: str) -> str:
    """As a terminal would leave it, without colours: a progress bar shows only its last state."""
    return _redraw(ESCAPES.sub("", text))


def with_colours_only(text: str) -> str:
    return _redraw(ESCAPES.sub(lambda found: found[0] if COLOUR.fullmatch(found[0]) else "", text))


def _redraw(text: str) -> str:
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def read(launch: Launch, size: int | None = None) -> str:
    """The file, or its last `size` bytes, with escape sequences and without secrets stored since."""
    if not launch.is_here:
        data = bytes(_excerpt(launch).data)
        return vault.redact(data[0 if size is None else max(len(data) - size, 0) :].decode(errors="replace"))
    data = b""
    with suppress(FileNotFoundError), launch.log_path.open("rb", buffering=0) as file:
        # Again if a cut came between the two steps.
        while not data and (length := file.seek(0, os.SEEK_END)) and size != 0:
            wanted = min(size or length, length)
            data = os.pread(file.fileno(), wanted, length - wanted)
    return vault.redact(data.decode(errors="replace"))


def tail(launch: Launch | None, size: int | None = 4000) -> str:
    """The last `size` bytes, or all, as plain text. Redacted again, since colours can split a secret."""
    return vault.redact(plain(read(launch, size))) if launch else ""


def since(launch: Launch, position: int) -> tuple[bytes, int]:
    """What was written after a position in the whole output, and the position that it reaches."""
    if not launch.is_here:
        excerpt = _excerpt(launch)
        skip = len(keeper.CUT_NOTE.format(excerpt.cut).encode()) if excerpt.cut else 0
        end = max(excerpt.cut + excerpt.size - skip, position)
        return bytes(excerpt.data)[max(len(excerpt.data) - (end - position), 0) :], end
    with suppress(FileNotFoundError), launch.log_path.open("rb", buffering=0) as file:
        first = os.pread(file.fileno(), 100, 0)
        cut = _cut(first)
        note = first[: first.index(b"\n") + 1] if cut else b""
        file.seek(len(note) + max(position - cut, 0))
        data = file.read()
        if _cut(os.pread(file.fileno(), 100, 0)) == cut:
            return (note if position < cut else b"") + data, max(position, cut) + len(data)
    return b"", position


def search(launch: Launch, words: str) -> tuple[int, list[tuple[int, str, str, str]]]:
    """How many lines match, whatever their case, and the newest: number, before, match and after."""
    pattern, count = re.compile(re.escape(words), re.IGNORECASE), 0
    newest: deque[tuple[int, str, str, str]] = deque(maxlen=MOST_MATCHES)
    for number, line in enumerate(_lines(ESCAPES.sub("", read(launch))), 1):
        if found := pattern.search(line):
            start, end = found.span()
            count += 1
            before, after = line[max(start - AROUND_MATCH, 0) : start], line[end : end + AROUND_MATCH]
            newest.append((number, before, found[0], after))
    return count, list(newest)


def _lines(text: str) -> Iterator[str]:
    """One at a time, since ten megabytes can be millions of them."""
    return (found[0] for found in re.finditer("^.*$", text, re.MULTILINE))

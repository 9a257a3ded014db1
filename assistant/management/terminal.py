"""Lays out data for a person. Stored text may come from a model, so it never steers the terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

from assistant import wording, zones

# Control characters other than tab and line feed, and those that reorder text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LONGEST_CELL = 70
NARROWEST_COLUMN = 4
GAP = "  "
PIPE_WIDTH = 1000  # A row stays on one line for `grep`.


def harmless(text: str) -> str:
    return CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def shown(value: Any) -> str:
    if isinstance(value, datetime):
        return wording.moment(value, zones.machine())
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return "; ".join(map(shown, value))
    return "" if value is None else harmless(str(value))


def fields(row: Mapping[str, Any], keys: Sequence[str] = ()) -> str:
    """One line for each field that has a value."""
    lines = {_label(key): text for key in keys or row if (text := shown(row[key]))}
    margin = max(map(len, lines), default=0) + 2
    return "\n".join(
        label.ljust(margin) + textwrap.indent(text, " " * margin).lstrip() for label, text in lines.items()
    )


def paragraphs(rows: Iterable[tuple[str, str]]) -> str:
    """Labels, each with a text that is wrapped beside it."""
    rows = list(rows)
    margin = max(len(label) for label, _ in rows) + 2
    wrapper = textwrap.TextWrapper(max(_width() - margin, 30), break_long_words=False, break_on_hyphens=False)
    return "\n".join(
        label.ljust(margin)
        + f"\n{' ' * margin}".join(x for line in text.split("\n") for x in wrapper.wrap(line))
        for label, text in rows
    )


def table(rows: Sequence[Mapping[str, Any]], keys: Sequence[str] = ()) -> str:
    """Not rich's, which takes a millisecond a row."""
    if not rows:
        return "None."
    from rich.cells import cell_len, chop_cells, set_cell_size

    def wrapped(text: str, width: int) -> list[str]:
        if cell_len(text) <= width:
            return [text]
        # textwrap counts characters, and some take two cells.
        return [part for line in textwrap.wrap(text, width) for part in chop_cells(line, width)]

    keys = keys or list(rows[0])
    grid = [[_label(key) for key in keys], *([_cell(row[key]) for key in keys] for row in rows)]
    widths = _widths(list(zip(*grid, strict=True)), cell_len)
    return "\n".join(
        GAP.join(map(set_cell_size, line, widths)).rstrip()
        for row in grid
        for line in zip_longest(*map(wrapped, row, widths), fillvalue="")
    )


def _widths(columns: list[tuple[str, ...]], measure: Callable[[str], int]) -> list[int]:
    """Narrows the widest columns until all fit, and breaks words only if nothing else will do."""
    widths = [max(map(measure, column)) for column in columns]
    room = _width() - len(GAP) * (len(columns) - 1)
    if sum(widths) > room:
        words = [max(map(measure, " ".join(column).split())) for column in columns]
        for floors in (words, [NARROWEST_COLUMN] * len(columns)):
            while sum(widths) > room and (loose := [at for at, low in enumerate(floors) if widths[at] > low]):
                widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH


def _cell(value: Any) -> str:
    text = " ".join(shown(value).split())
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 1] + "…"


def _label(key: str) -> str:
    return key.removesuffix("_at").removesuffix("_id").replace("_", " ").capitalize()

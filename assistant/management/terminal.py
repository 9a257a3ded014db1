"""Lays out data for a person. Stored text may come from a model, so it never steers the terminal."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from io import StringIO
from typing import Any

from assistant import wording, zones

# Control characters other than tab and line feed, and those that reorder text.
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LONGEST_CELL = 70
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
    if not rows:
        return "None."
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    keys = keys or list(rows[0])
    grid = Table(*(Column(_label(key), overflow="fold") for key in keys), box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(_cell(row[key])) for key in keys))
    Console(file=(page := StringIO()), width=_width()).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else PIPE_WIDTH


def _cell(value: Any) -> str:
    text = " ".join(shown(value).split())
    return text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 1] + "…"


def _label(key: str) -> str:
    return key.removesuffix("_at").removesuffix("_id").replace("_", " ").capitalize()

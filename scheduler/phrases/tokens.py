"""Typed text as a line of plain tokens, each of which remembers where it was typed."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from scheduler.phrases.numbers import SPELLED
from scheduler.phrases.vocabulary import IDIOMS, SYNONYMS

_OFFSET = r"[+-]\d\d(?::?\d\d)?"
# After a space and with no seconds, "09:00-10:00" is a range rather than an offset.
INSTANT = (
    rf"\d{{4}}-\d\d-\d\d(?:t\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?z\b| ?{_OFFSET})?"
    rf"| \d\d:\d\d(?::\d\d(?:\.\d+)?(?: ?z\b| ?{_OFFSET})|:\d\d\.\d+| ?z\b| ?\+\d\d(?::?\d\d)?))"
    rf"|\d{{8}}t\d{{4}}(?:\d\d)?(?:z\b|{_OFFSET})?"
)
NUMERIC_DATE = r"\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{4}|\d+/\d+/\d+|\d+\.\d+\.\d+|\d\d?/\d\d?"
# Left as a sign and a number, the end of "9:00 +0100" would be a second time, or the end of a range.
_LOOSE_OFFSET = (
    r"(?:(?<=\d )|(?<=[ap]m ))(?:[+-](?:0\d|1[0-4]):?[034][05]|\+\d\d?)(?![\d:]| ?[ap]\.?m\b)"
    r"|(?<=:\d\d)\+(?:0\d|1[0-4]):?[034][05]\b"
)
_TOKEN = (
    rf"(?P<instant>{INSTANT})(?![\d:])|{_LOOSE_OFFSET}"
    r"|(?P<ordinal>\d+)(?:st|nd|rd|th)\b"
    r"|(?P<half>[ap])(?:\. ?| )?m\b\.?|(?<=\d)(?P<letter>[ap])\b"
    r"|(?P<oclock>o[' ]?clock\b)"
    rf"|(?:{NUMERIC_DATE})(?![\d:])|\d*(?::\d\d)+(?!\d)|\d+\.\d+|(?<!\S)\.\d+|\d+"
    r"|(?P<word>[^\W\d_]+)(?:'s\b|\.(?!\d))?"
    r"|\S"
)
_PUNCTUATION = {
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys(map(ord, "‘’`"), "'"),
    **dict.fromkeys(map(ord, "“”«»"), '"'),
    **dict.fromkeys([*range(0x200B, 0x2010), 0x2060, 0xFEFF, 0xAD], ""),
    ord("½"): " 1/2 ",
}


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tidy(text: str) -> str:
    """One kind of space, dash, quote and digit."""
    # Before NFKC, which would run "1½" and "2²" together into other numbers.
    text = "".join("\ufffd" if unicodedata.category(c) == "No" else c for c in text.translate(_PUNCTUATION))
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return " ".join(re.sub(r"\d", lambda digit: str(int(digit[0])), text).split())


class Line:
    def __init__(self, typed: str) -> None:
        self.typed = typed
        # Lower-casing letter by letter keeps every position.
        lower = "".join(letter.lower()[0] for letter in typed)
        self._set([token for match in re.finditer(_TOKEN, lower) for token in _tokens(match)])
        for pattern, replacement in (*SPELLED, *IDIOMS):
            self._rewrite(pattern, replacement)

    def index_at(self, position: int) -> int:
        """The index of the token at a position in `text`."""
        return self.text.count(" ", 1, position)

    def position_of(self, index: int) -> int:
        return 1 + sum(len(token.text) + 1 for token in self.tokens[:index])

    def quote(self, first: int, stop: int) -> str:
        """What was typed for a range of tokens."""
        return self.typed[self.tokens[first].start : self.tokens[stop - 1].end]

    def _set(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.text = " " + "".join(f"{token.text} " for token in tokens)

    def _rewrite(self, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> None:
        for match in reversed(list(re.finditer(f"(?<= )(?:{pattern})", self.text))):
            first, stop = self.index_at(match.start()), self.index_at(match.end())
            words = (replacement(match) if callable(replacement) else match.expand(replacement)).split()
            new = [Token(word, self.tokens[first].start, self.tokens[stop - 1].end) for word in words]
            self._set([*self.tokens[:first], *new, *self.tokens[stop:]])


def _tokens(match: re.Match[str]) -> list[Token]:
    return [Token(word, *match.span()) for word in _plain_form(match).split()]


def _plain_form(match: re.Match[str]) -> str:
    if match["instant"]:
        return "iso:" + re.sub(r"(?<=^.{10}) ", "t", match[0]).replace(" ", "")
    if match["ordinal"]:
        return f"{match['ordinal']}th"
    if half := match["half"] or match["letter"]:
        return f"{half}m"
    if match["oclock"]:
        return "oclock"
    word = match["word"] or match[0]
    # "Monday's" is a common way to write "Mondays".
    plural = SYNONYMS.get(f"{word}s") if match[0].endswith("'s") else None
    return plural or SYNONYMS.get(word, word)

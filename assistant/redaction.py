"""The one step that takes secrets out of text."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import ClassVar
from urllib.parse import quote, quote_plus

# A shorter one would turn up by chance.
SHORTEST_STRETCH = 8


def marker(name: str) -> str:
    return f"[secret:{name}]"


class Redactor:
    # For log lines, which must be written even when the database cannot be read.
    latest: ClassVar["Redactor"]

    def __init__(self, values: Mapping[str, str]) -> None:
        # Markers map to themselves, so that text can pass through twice.
        self.markers = {marker(name): marker(name) for name in values}
        self.spellings = {
            spelling: marker(name) for name, value in values.items() for spelling in _spellings(value)
        }
        self.markers |= self.spellings
        longest_first = sorted(self.markers, key=len, reverse=True)
        self.pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def __call__(self, text: str) -> str:
        return self.pattern.sub(lambda found: self.markers[found[0]], _storable(text))

    def unfinished(self, text: str) -> str:
        """Redact text that is still arriving, holding back an end that may grow into a secret."""
        text = _storable(text)
        cut = min((_opening(spelling, text) for spelling in self.spellings), default=len(text))
        # A cut inside a whole secret would show its first half.
        halved = (found.start() for found in self.pattern.finditer(text) if found.start() < cut < found.end())
        return self(text[: next(halved, cut)])


def _storable(text: str) -> str:
    """No database stores a NUL or half a surrogate pair, and models and files produce both."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def _opening(spelling: str, text: str) -> int:
    """Where the text's end starts to read like the spelling, or its length if it does not."""
    start = text.find(spelling[0], max(len(text) - len(spelling) + 1, 0))
    while start >= 0 and not spelling.startswith(text[start:]):
        start = text.find(spelling[0], start + 1)
    return start if start >= 0 else len(text)


def _spellings(value: str) -> set[str]:
    encoded = b64encode(value.encode()).decode().rstrip("=")
    in_json = {json.dumps(value, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    in_json |= {spelling.replace("/", "\\/") for spelling in in_json}
    return {
        value,
        *in_json,
        quote(value),
        quote(value, safe=""),
        quote_plus(value),
        encoded,
        *_amid_base64(value),
    }


def _amid_base64(value: str) -> set[str]:
    """Its stretch of a longer Base64 text, such as a Basic sign-in, at each of three alignments."""
    stretches = set()
    for before in range(3):
        data = bytes(before) + value.encode()
        # The characters at either end also hold bits of its neighbours.
        stretches.add(b64encode(data).decode()[-(-before * 4 // 3) : len(data) * 4 // 3])
    return {each for each in stretches if len(each) >= SHORTEST_STRETCH}


Redactor.latest = Redactor({})

"""The one step that takes secrets out of text."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import ClassVar
from urllib.parse import quote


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
        # No database stores a NUL or half a surrogate pair, and models and files produce both.
        text = text.replace("\0", "\ufffd").encode(errors="replace").decode()
        return self.pattern.sub(lambda found: self.markers[found[0]], text)

    def unfinished(self, text: str) -> str:
        """Redact text that is still arriving, holding back an end that may grow into a secret."""
        text = self(text)
        held = (n for s in self.spellings for n in range(1, len(s)) if text.endswith(s[:n]))
        return text[: len(text) - max(held, default=0)]


def _spellings(value: str) -> set[str]:
    encoded = b64encode(value.encode()).decode().rstrip("=")
    return {value, json.dumps(value)[1:-1], quote(value, safe=""), encoded}


Redactor.latest = Redactor({})

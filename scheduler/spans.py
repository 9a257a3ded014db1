"""Lengths of time, as people type them."""

import re
from datetime import timedelta

from django.core.exceptions import ValidationError

from assistant import wording

UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SHORT = {"w": "week", "wk": "week", "d": "day", "h": "hour", "hr": "hour"}
_SHORT |= {"m": "minute", "min": "minute", "s": "second", "sec": "second"}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,3})?|an?(?= )) ?([a-z]+),? ?(?:and )?")


def parse(text: str) -> timedelta:
    rest, seconds = " ".join(text.lower().split()), 0.0
    while found := _PART.match(rest):
        word = found[2].removesuffix("s") or "s"
        if found[2] == "ms" or (unit := _SHORT.get(word, word)) not in UNITS:
            break
        seconds += (1 if found[1].isalpha() else float(found[1])) * UNITS[unit]
        rest = rest[found.end() :]
    if rest or not 1 <= seconds <= 366 * UNITS["day"]:
        raise ValidationError(
            f"“{text[:60]}” is not a time from a second to a year. Write it like “10 minutes” or “2h”."
        )
    return timedelta(seconds=round(seconds))


def spell(span: timedelta) -> str:
    """Exactly, in the largest unit that divides it."""
    seconds = round(span.total_seconds())
    unit = next(unit for unit, size in UNITS.items() if seconds % size == 0)
    return wording.counted(seconds // UNITS[unit], unit).replace(",", "")

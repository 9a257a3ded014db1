"""Spelled numbers, as digits."""

import re
from collections.abc import Callable

from scheduler.phrases.vocabulary import MONTH, PART, UNIT, WEEKDAY

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PLACES = (
    "first 2th third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_CARDINALS = {word: number for number, word in enumerate(_SMALL.split())}
_CARDINALS |= {word: number * 10 for number, word in enumerate(_TENS.split(), 2)}
_ORDINALS = {word: number for number, word in enumerate(_PLACES.split(), 1)} | {"thirtieth": 30}
_VALUES = _CARDINALS | _ORDINALS

_ANY_CARDINAL = f"(?:{'|'.join(_CARDINALS)}) "
_ONES = "|".join(word for word, number in _VALUES.items() if 0 < number < 10)
_BELOW_100 = f"(?:(?:{_TENS.replace(' ', '|')}) (?:- )?(?:{_ONES})|{'|'.join(_VALUES)}) "


def _digits(match: re.Match[str]) -> str:
    words = match[0].split()
    total = 0
    for word in words:
        total = (total or 1) * 100 if word == "hundred" else total + _VALUES.get(word, 0)
    return f"{total}th " if words[-1] in _ORDINALS else f"{total} "


SPELLED: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    # "Second" is a unit after an amount or a lone "every", and otherwise a place.
    (rf"twenty (?:- )?second (?=of |{MONTH})|(?:(?<=the )|(?<={MONTH}))twenty (?:- )?second ", "22th "),
    (rf"([\d.]+ |a |{_ANY_CARDINAL})(?:- )?second ", r"\1sec "),
    (rf"every second (?!{WEEKDAY}|{UNIT}|{PART}|{MONTH}|week|of |and |, |working |business )", "every sec "),
    (r"second ", "2th "),
    # In words this is a time. In digits, "10 to 5" is more often a range.
    (r"(?<!from )(five|ten|twenty) (?:- )?to ", r"\1 min to "),
    (rf"(?:(?:a |{_BELOW_100})?hundred (?:(?:and )?{_BELOW_100})?|{_BELOW_100})", _digits),
)

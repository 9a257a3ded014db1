"""The grammar of times of day."""

import re
from datetime import time

from scheduler.phrases.clause import AND, TO, Grammar, Match, Role, several, unnamed
from scheduler.phrases.context import Context
from scheduler.phrases.parts import Clock, Parts
from scheduler.phrases.vocabulary import DAY_PARTS, MONTH, PART, UNIT
from scheduler.rules import ScheduleError
from scheduler.rules.wording import clock_text

grammar = Grammar()

_NAMED_TIMES = {
    "1th thing": (time(DAY_PARTS["morning"]),),
    "lunch": (time(12),),
    "close of business": (time(17),),
    "end of day": (time(17), time(23, 59)),
}

# The number belongs to what follows it: "5 times", "2 days", "3 Feb".
_NOT_COUNTING = rf"(?!time |past |{UNIT}|(?:of )?{MONTH}(?!\d\d?(?:th)? (?![ap]m )))"
# "9 30" is one time, but "9 12" may be two.
_LOOSE_MINUTES = rf"(?:\d[05] |2[6-9] |[3-5]\d |\d\d (?=[ap]m )){_NOT_COUNTING}"
_DIGITS = rf"\d\d?(?::\d\d){{1,2}} |\d\d?\.\d\d |\d\d? {_LOOSE_MINUTES}|\d{{1,4}} {_NOT_COUNTING}"
_CLOCK = (
    r"(?:(?P<past>\d\d?) (?:min )?past |(?P<to>\d\d?) min to |(?P<british>half ))?"
    rf"(?:(?P<named>noon|midnight) |(?P<digits>{_DIGITS})(?:oclock )?(?:(?P<half>[ap]m) )?)"
    rf"(?:in (?P<part>{PART})|at (?P<night>night ))?"
)
CLOCK = unnamed(_CLOCK)
# With no "at", a number needs some other sign that it is a time.
_SURELY_A_TIME = (
    r"(?=\d\d?:|noon |midnight |half |\d\d? (?:min )?past |\d\d? min to |\d\d?\.(?:00|1[3-9]|[2-5]\d) "
    rf"|[\d.]+ (?:\d\d )?(?:{AND}\d\d? )*(?:[ap]m |oclock |in {PART}|at night ))"
)
_MINUTE = r":\d\d |min \d\d? |\d\d? (?:min )?past |\d\d? min to |\d\d? min (?!to )"
_MINUTES = rf"(?:\d\d? {AND})*{several(_MINUTE, f'{AND}(?:at )?')}"


@grammar.clause(Role.TIME, rf"(?:at |{_SURELY_A_TIME}){several(CLOCK, f'{AND}(?:again )?(?:at )?')}")
def _clocks(match: Match, parts: Parts, context: Context) -> None:
    text = match[0]
    # In "15 Jan at 9am, 2030" the last number is no time.
    if (year := re.search(r", (20\d\d) $", text)) and not re.search(r"\d{4}", text[: year.start()]):
        parts.year.fill(int(year[1]))
        text = text[: year.start()]
    parts.clocks.fill(_read_clocks(text, parts, context))


@grammar.clause(Role.TIME, several(f"(?:in |at )?{PART}", f"{AND}(?:every )?"))
def _day_parts(match: Match, parts: Parts, context: Context) -> None:
    parts.day_parts.fill(tuple(word.strip() for word in re.findall(PART, match[0])))


@grammar.clause(Role.TIME, f"this (?P<part>{PART})")
def _part_of_today(match: Match, parts: Parts, context: Context) -> None:
    parts.days_ahead.fill(0)
    parts.day_parts.fill((match["part"].strip(),))


@grammar.clause(
    Role.TIME, r"(?:at )?(?P<name>lunch|1th thing|close of business|end of day|sametime) (?:time )?"
)
def _named_time(match: Match, parts: Parts, context: Context) -> None:
    choices = _NAMED_TIMES.get(match["name"]) or (context.wall.time().replace(second=0, microsecond=0),)
    readings = [(moment, f"“{parts.typed}” means {clock_text(moment)}.") for moment in choices]
    if len(readings) > 1:
        moment = context.either(*readings)
    else:
        moment, sentence = readings[0]
        context.assume(sentence)
    parts.clocks.fill((Clock(moment.hour, moment.minute * 60, "am" if moment.hour < 12 else "pm", True),))


@grammar.clause(
    Role.OTHER, rf"(?:from |starting )?(?:at )?(?P<first>{CLOCK})(?:{TO}|until )(?P<last>{CLOCK})"
)
def _window(match: Match, parts: Parts, context: Context) -> None:
    first, last = (_read_clocks(match[end], parts, context)[0] for end in ("first", "last"))
    parts.window.fill((first, last))


@grammar.clause(
    Role.OTHER,
    rf"(?:at |on |(?=:|\d\d? (?:min )?past ))(?P<minutes>{_MINUTES})(?:hour )?",
)
def _minutes_past(match: Match, parts: Parts, context: Context) -> None:
    found = [(int(number), to) for number, to in re.findall(r"(\d+) (min to )?", match["minutes"])]
    if any(number > 59 for number, _ in found):
        raise ScheduleError(f"“{parts.typed}” is not within the hour; use minutes from 0 to 59.")
    parts.minutes.fill(tuple(sorted({-number % 60 if to else number for number, to in found})))


def _read_clocks(text: str, parts: Parts, context: Context) -> tuple[Clock, ...]:
    return tuple(_read_clock(match, parts, context) for match in re.finditer(_CLOCK, text))


def _read_clock(match: Match, parts: Parts, context: Context) -> Clock:
    digits = match["digits"] or "12"
    compact = re.fullmatch(r"(\d\d?)(\d\d) ", digits)
    fields = compact.groups() if compact else re.findall(r"\d+", digits)
    hour, minute, second = (*map(int, fields), 0, 0)[:3]
    shift = 30 if match["british"] else int(match["past"] or 0) - int(match["to"] or 0)
    half = _half(match)
    clashes = (shift and (minute or second)) or (half == "am" and hour > 12) or (half == "pm" and hour == 0)
    if clashes or (hour, minute, second) > (24, 0, 0) or max(minute, second, abs(shift)) > 59:
        raise ScheduleError(f"“{parts.typed}” is not a time of day; write it as in “14:30” or “2:30pm”.")
    if match["british"]:
        context.assume(f"Half {hour} means half past {hour}.")
    exact = not 0 < hour < 13 or digits[0] == "0" or (len(fields[0]) == 2 and len(fields) > 1)
    return Clock(hour, (minute + shift) * 60 + second, half, exact)


def _half(match: Match) -> str:
    half = {"noon": "pm", "midnight": "midnight"}.get(match["named"]) or match["half"] or ""
    part = (match["part"] or match["night"] or "").strip()
    if (half, part) in {("pm", "morning"), ("am", "afternoon"), ("am", "evening")}:
        raise ScheduleError(f"The {part} has no {half} times; correct one or the other.")
    return part if part == "night" and half == "midnight" else half or part

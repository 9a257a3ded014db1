"""Settles typed times of day into seconds from midnight. Past 24 hours means the following day."""

from enum import Enum, auto

from scheduler.phrases.context import Context
from scheduler.phrases.parts import Clock, Parts
from scheduler.phrases.vocabulary import DAY_PARTS
from scheduler.rules import ScheduleError
from scheduler.rules.fields import MOST_TIMES
from scheduler.rules.wallclock import DAY, time_at
from scheduler.rules.wording import clock_text

HOUR = 3600
NOON = 12 * HOUR
DEFAULT_TIME = 9 * HOUR
_FIRST_PLAIN_HOUR = 7  # From here to 12, a bare hour is read as on the 24-hour clock.
# The hours that each part of a day can hold. A night runs on into the next day.
_HOURS_IN = {
    "morning": range(12),
    "afternoon": range(12, 19),
    "evening": range(15, 25),
    "night": range(18, 30),
}


class Midnight(Enum):
    """Which end of its day a plain "midnight" is."""

    START = auto()
    END = auto()
    EITHER = auto()
    MOOT = auto()  # No day is named, so both ends give the same runs.


def shown(seconds: int) -> str:
    return clock_text(time_at(seconds))


def times_of(parts: Parts, context: Context, midnight: Midnight) -> list[int]:
    clocks, day_parts = parts.clocks.take(), parts.day_parts.take()
    if clocks and day_parts:
        times = [_in_part(clock, part) for clock, part in _paired(clocks, day_parts, parts)]
    elif clocks:
        times = _settle(clocks, context, midnight)
    elif day_parts:
        times = [DAY_PARTS[part] * HOUR for part in day_parts]
        for part, seconds in zip(day_parts, times, strict=True):
            context.assume(f"{part.capitalize()} means {shown(seconds)}.")
    else:
        context.assume(f"No time was given, so it is {shown(DEFAULT_TIME)}.")
        return [DEFAULT_TIME]
    if len({seconds % DAY for seconds in times}) < len(times):
        raise ScheduleError("The same time of day is given twice; add am or pm to each.")
    return sorted(times)


def times_in_window(parts: Parts, context: Context) -> list[int]:
    """The times of "every 15 minutes from 9 to 5", or of the whole day if no hours are named."""
    step, minutes = parts.step.take() or HOUR, parts.minutes.take()
    if step >= DAY or (not parts.window and DAY % step):
        raise ScheduleError(f"“{parts.step.typed}” does not divide a day; add hours, as in “from 9 to 5”.")
    first, last = _window(parts, context)
    if minutes:
        check_hourly(step, parts)
        hours = range(first - first % HOUR, last + 1, step)
        times = [at for hour in hours for minute in minutes if first <= (at := hour + minute * 60) <= last]
    else:
        times = list(range(first, last + 1, step))
    if not 0 < len(times) <= MOST_TIMES:
        raise ScheduleError(f"That gives {len(times):,} times a day; choose from 1 to {MOST_TIMES:,}.")
    context.assume(f"The first run of a day is at {shown(times[0])} and the last at {shown(times[-1])}.")
    return times


def check_hourly(step: int, parts: Parts) -> None:
    if step % HOUR:
        raise ScheduleError(f"“{parts.minutes.typed}” needs an interval of whole hours; write “every hour”.")


def _window(parts: Parts, context: Context) -> tuple[int, int]:
    window = parts.window.take()
    if not window:
        return 0, DAY - 1
    opening, closing = window
    first = _opening(opening, closing, parts, context) % DAY
    if closing.half or closing.exact:
        last = _settle((closing,), context, Midnight.MOOT)[0]
        return first, first + ((last - first) % DAY or DAY - 1)
    return first, first + ((closing.hour * HOUR + closing.seconds - first) % NOON or NOON)


def _opening(opening: Clock, closing: Clock, parts: Parts, context: Context) -> int:
    if len(parts.day_parts.value or ()) == 1 and (day_parts := parts.day_parts.take()):
        return _in_part(opening, day_parts[0])
    if opening.half or opening.exact or not closing.half:
        return _settle((opening, closing) if closing.hour > 12 else (opening,), context, Midnight.MOOT)[0]
    # In "7 to 9pm" and "9 to 5pm" alike, the range is the shorter one.
    last = _settle((closing,), context, Midnight.MOOT)[0]
    return last - ((last - opening.hour * HOUR - opening.seconds) % NOON or NOON)


def _paired(clocks: tuple[Clock, ...], day_parts: tuple[str, ...], parts: Parts) -> list[tuple[Clock, str]]:
    if len(clocks) == len(day_parts):
        return list(zip(clocks, day_parts, strict=True))
    if min(len(clocks), len(day_parts)) > 1:
        raise ScheduleError(
            f"“{parts.clocks.typed}” does not match “{parts.day_parts.typed}”; use am and pm."
        )
    return [(clock, part) for clock in clocks for part in day_parts]


def _settle(clocks: tuple[Clock, ...], context: Context, midnight: Midnight) -> list[int]:
    settled = [_stated(clock, context, midnight) for clock in clocks]
    has_24_hours = any(clock.hour > 12 and not clock.half for clock in clocks)
    latest_pm = settled[-1] if clocks[-1].half in ("pm", *DAY_PARTS) else None
    late: bool | None = None  # One answer serves all the open hours, so "2 and 4" has two readings.
    has_pm = any(clock.half == "pm" for clock in clocks)
    times: list[int] = []
    for clock, seconds in zip(clocks, settled, strict=True):
        # Beside a "pm", "10:30" is no sign of the 24-hour clock.
        if seconds is None or (has_pm and not clock.half and clock.hour in (10, 11)):
            seconds = clock.hour * HOUR + clock.seconds
            shares_pm = clock.hour < 12 and seconds + NOON < (latest_pm or 0)  # "7 and 9pm"
            runs_on = clock.hour < 12 and times and seconds <= times[-1] < seconds + NOON  # "7pm and 9"
            if shares_pm or ((runs_on or clock.hour < _FIRST_PLAIN_HOUR) and not has_24_hours):
                if late is None:
                    late = context.either(
                        (False, _means(clock, seconds)), (True, _means(clock, seconds + NOON))
                    )
                seconds += NOON * late
            context.assume(_means(clock, seconds))
        times.append(seconds)
    return times


def _means(clock: Clock, seconds: int) -> str:
    hour, minute = divmod((clock.hour * HOUR + clock.seconds) // 60, 60)
    return f"{hour or 12}{f':{minute:02}' if minute else ''} means {shown(seconds)}."


def _stated(clock: Clock, context: Context, midnight: Midnight) -> int | None:
    """The time, if the words leave no doubt about the half of the day."""
    if clock.half in DAY_PARTS:
        return _in_part(clock, clock.half)
    if clock.half == "midnight":
        return clock.seconds + DAY * (clock.seconds < 0 or _ends_the_day(context, midnight))
    if clock.half:
        return ((clock.hour % 12 + 12 * (clock.half == "pm")) * HOUR + clock.seconds) % DAY
    if not clock.exact:
        return None
    seconds = clock.hour * HOUR + clock.seconds
    return seconds + DAY * (seconds < 0)


def _ends_the_day(context: Context, midnight: Midnight) -> bool:
    start, end = (False, "Midnight means the start of the day."), (True, "Midnight means the end of the day.")
    if midnight is Midnight.EITHER:
        return context.either(start, end)
    if midnight is Midnight.MOOT:
        return False
    ends, sentence = end if midnight is Midnight.END else start
    context.assume(sentence)
    return ends


def _in_part(clock: Clock, part: str) -> int:
    """The one reading of a clock that falls in this part of the day."""
    base = clock.hour % 12 * HOUR + clock.seconds
    early, late = [base, base + DAY], [base + NOON]
    if clock.half in DAY_PARTS and clock.half != part:
        readings = []
    elif clock.half == "pm" or 12 < clock.hour < 24:
        readings = late
    else:
        readings = early if clock.half in ("am", "midnight") or clock.hour in (0, 24) else early + late
    for seconds in readings:
        if seconds // HOUR in _HOURS_IN[part]:
            return seconds
    raise ScheduleError(f"That time is not in the {part}; correct it, or leave out “{part}”.")

"""Settles a day and a time into instants, for a one-off and for the ends of a series."""

from datetime import date, datetime, timedelta

from scheduler.phrases.context import Context
from scheduler.phrases.dates import SMALL_HOURS, day_in_stretch, day_of
from scheduler.phrases.durations import Duration
from scheduler.phrases.parts import Parts
from scheduler.phrases.times import Midnight, times_of
from scheduler.rules import ScheduleError
from scheduler.rules.wallclock import DAY, instant_of, passes, wall_at, wall_of
from scheduler.rules.wording import date_text

NOTHING_GIVEN = "No day or time was given; write one, such as “tomorrow at 9am”."


def moment_of(parts: Parts, context: Context, base: datetime, day: date | None = None) -> datetime:
    """The instant named, on `day` if that is settled already. A time with no day is its next after `base`."""
    if parts.has_several_times:
        typed = parts.clocks.typed or parts.day_parts.typed
        raise ScheduleError(f"“{typed}” is several times; name one, or add a day or “every day”.")
    if instant := parts.instant.take():
        return instant
    if not (parts.has_time or parts.has_day or day) and (delay := parts.delay.take()):
        if not delay.seconds and any(delay):
            context.assume("No time was given, so it is the same time of day as now.")
        return shifted(context.now, delay, context)
    day = day or day_of(parts, context, context.day_of(base)) or day_in_stretch(parts, context)
    if day is None and not parts.has_time:
        raise ScheduleError(NOTHING_GIVEN)
    seconds = times_on(day, parts, context)[0]
    if day is None:
        return _next_at(seconds % DAY, context, base)
    return context.instant(wall_at(_night_of(day, seconds, parts, context), seconds))


def times_on(day: date | None, parts: Parts, context: Context) -> list[int]:
    if day is None:
        return times_of(parts, context, Midnight.MOOT)
    return times_of(parts, context, Midnight.END if day == context.today else Midnight.EITHER)


def shifted(moment: datetime, duration: Duration, context: Context) -> datetime:
    """Days and months keep the time on the clock; shorter units are elapsed time."""
    if duration.months or duration.days:
        wall = wall_of(moment, context.clock)
        moment = context.instant(datetime.combine(duration.after(wall.date()), wall.time()))
    return moment + timedelta(seconds=duration.seconds)


def _next_at(seconds: int, context: Context, base: datetime) -> datetime:
    day = context.day_of(base)
    wall = wall_at(day, seconds)
    if instant_of(wall, context.clock) > base:
        return context.instant(wall)
    # Inside a repeated hour, the clock has yet to show this time again.
    if again := [moment for moment in passes(wall, context.clock) if moment > base]:
        return again[0]
    context.assume(f"The next such time is on {date_text(day + timedelta(1))}.")
    return context.instant(wall + timedelta(1))


def _night_of(day: date, seconds: int, parts: Parts, context: Context) -> date:
    """Said at 00:30, "tonight at 2" may be this night or the next."""
    if seconds >= DAY and parts.days_ahead.value == 0 and context.wall.hour < SMALL_HOURS:
        return context.either(
            (day - timedelta(1), "It means this night."), (day, "It means the coming night.")
        )
    return day

"""Settles typed days into one date."""

from datetime import date, timedelta

from scheduler.phrases.context import Context
from scheduler.phrases.durations import Duration
from scheduler.phrases.parts import Parts
from scheduler.rules import ScheduleError
from scheduler.rules.days import clamped_days, longest, month_number, nth_days
from scheduler.rules.kinds import LAST, WEEKEND, WORKING_DAYS
from scheduler.rules.wording import MONTH_NAMES, WEEKDAY_NAMES, date_text, ordinal

SMALL_HOURS = 4  # Until this hour, people who are still up call the coming day "tomorrow".
_LEAP_GAP = 8 * 12  # The most months from one 29 February to the next.


def day_of(parts: Parts, context: Context, base: date) -> date | None:
    """The day named, if any. One given only in part, such as "Friday", is the next from `base`."""
    delay = parts.delay.take()
    day = _named_day(parts, context, base)
    if delay and delay.seconds:
        raise ScheduleError(f"“{parts.delay.typed}” already fixes the time; remove the other day or time.")
    if delay and day and not parts.delay_follows_day:
        raise ScheduleError(f"“{parts.delay.typed}” already fixes the day; remove the other one.")
    return delay.after(day or context.today) if delay else day


def week_of(parts: Parts, context: Context) -> date | None:
    """The Monday of "this week" or "next week"."""
    ahead = parts.weeks_ahead.take()
    return None if ahead is None else context.today + timedelta(7 * ahead - context.today.weekday())


def month_of(parts: Parts, context: Context, base: date) -> int | None:
    """The serial number of the month named, if any."""
    if (ahead := parts.months_ahead.take()) is not None:
        return month_number(context.today) + ahead
    if month := parts.month.take():
        return (parts.year.take() or base.year + (month < base.month)) * 12 + month - 1
    return None


def stretch_of(parts: Parts, context: Context, base: date) -> tuple[date, date] | None:
    """The first and last day of "next week" or "in March"."""
    if monday := week_of(parts, context):
        return monday, monday + timedelta(6)
    if month := month_of(parts, context, base):
        first, last = clamped_days(month, (1, LAST))
        return first, last
    return None


def check_exists(days: tuple[int, ...], month: int) -> None:
    if max(days) > longest(month):
        raise ScheduleError(f"There is no such date as {max(days)} {MONTH_NAMES[month - 1]}; choose another.")


def _named_day(parts: Parts, context: Context, base: date) -> date | None:
    if parts.nth:
        return _calendar_day(parts, context, base)
    if parts.days:
        return _on_its_weekday(_calendar_day(parts, context, base), parts)
    if (ahead := parts.days_ahead.take()) is not None:
        return _on_its_weekday(_near_day(ahead, context), parts)
    if parts.weekdays:
        return _weekday(parts, context, base)
    return None


def day_in_stretch(parts: Parts, context: Context) -> date | None:
    """Alone, "next week" is its Monday or a week from today, and "next month" likewise."""
    step = Duration(parts.months_ahead.value or 0, 7 * (parts.weeks_ahead.value or 0), 0)
    typed = parts.month.typed or parts.weeks_ahead.typed or parts.months_ahead.typed
    days = stretch_of(parts, context, context.today)
    if days and not any(step):
        raise ScheduleError(f"“{typed}” names no day; add one.")
    return _either_day("It", days[0], step.after(context.today), context) if days else None


def _near_day(ahead: int, context: Context) -> date:
    day = context.today + timedelta(ahead)
    if ahead > 0 and context.wall.hour < SMALL_HOURS:
        return _either_day("Tomorrow" if ahead == 1 else "It", day - timedelta(1), day, context)
    return day


def _either_day(subject: str, first: date, second: date, context: Context) -> date:
    one, other = ((day, f"{subject} means {date_text(day)}.") for day in (first, second))
    return context.either(one, other)


def _on_its_weekday(day: date, parts: Parts) -> date:
    if (weekdays := parts.weekdays.take()) and weekdays != (day.weekday(),):
        raise ScheduleError(f"That date is {date_text(day)}, which is another weekday; correct one of them.")
    parts.which.take()
    return day


def _weekday(parts: Parts, context: Context, base: date) -> date:
    weekdays, which = parts.weekdays.take() or (), parts.which.take()
    if weekdays == WORKING_DAYS and which == "next":
        return context.today + timedelta({4: 3, 5: 2}.get(context.today.weekday(), 1))
    if weekdays == WEEKEND and (which or not parts.weeks_ahead):
        weekdays = (context.either((5, "It means Saturday."), (6, "It means Sunday.")),)
    if len(weekdays) > 1:
        raise ScheduleError(f"“{parts.weekdays.typed}” is several days; name one, or add “every”.")
    if monday := week_of(parts, context):
        return monday + timedelta(weekdays[0])
    base = context.today if which else base
    coming = base + timedelta((weekdays[0] - base.weekday()) % 7)
    name, later = WEEKDAY_NAMES[weekdays[0]], coming + timedelta(7)
    if which == "next" and coming == base:
        return later
    # "Next Friday" is plain only once this week's is over, and a week may begin on Sunday.
    undecided = weekdays[0] > base.weekday() or base.weekday() == 6
    if (which == "next" and undecided) or (not which and coming == context.today):
        return _either_day(name, coming, later, context)
    return coming


def _calendar_day(parts: Parts, context: Context, base: date) -> date:
    days, nth = parts.days.take() or (), parts.nth.take() or ()
    weekdays = (parts.weekdays.take() or ()) if nth else ()
    typed = parts.nth.typed or parts.days.typed
    if len(days + nth) > 1:
        raise ScheduleError(f"“{typed}” is several days; name one, or add “every month” or “every year”.")
    if nth and not (parts.month or parts.months_ahead or parts.of_month):
        raise ScheduleError(f"“{typed}” is past or has no month; add one, or “of every month”.")
    if days and parts.month.value:
        check_exists(days, parts.month.value)
    parts.of_month.take()
    is_fixed = bool(parts.year or parts.months_ahead)
    first = month_of(parts, context, base) or month_number(base)
    months = [first] if is_fixed else range(first, first + _LEAP_GAP + 1, 12 if parts.month else 1)
    found = [
        day for month in months for day in _days_in(month, days, nth, weekdays) if is_fixed or day >= base
    ]
    if not found:
        raise ScheduleError(f"There is no such date as “{typed}” in that month; choose another.")
    if found[0] == context.today and not (is_fixed or parts.month):
        return _either_day(f"The {ordinal((days + nth)[0])}", found[0], found[1], context)
    if not is_fixed and (found[0].year != context.today.year or not parts.month):
        context.assume(f"The next such date is {date_text(found[0])}.")
    return found[0]


def _days_in(
    month: int, days: tuple[int, ...], nth: tuple[int, ...], weekdays: tuple[int, ...]
) -> list[date]:
    if nth:
        return nth_days(month, nth, weekdays)
    # One date is never clamped: the 31st waits for a month that has one.
    return [day for day in clamped_days(month, days) if days[0] in (LAST, day.day)]

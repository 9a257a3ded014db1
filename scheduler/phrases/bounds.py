"""Where a series starts and ends."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from scheduler.phrases.context import Context
from scheduler.phrases.dates import day_of, stretch_of
from scheduler.phrases.durations import Duration
from scheduler.phrases.moments import moment_of, shifted
from scheduler.phrases.parts import Parts
from scheduler.rules import Kind, Rule, ScheduleError
from scheduler.rules.kinds import WORKING_DAYS
from scheduler.rules.wallclock import TICK
from scheduler.rules.wording import date_text, first_due, moment_text

ENDS_TOO_SOON = "That ends before its first run, so it never fires; choose a later end."
_RECENT = timedelta(90)  # A start this close behind may well be meant, to set the rhythm.


def start_of(parts: Parts, context: Context, *, needs_time: bool = False) -> datetime | None:
    """The start given. A day with no time starts at midnight, unless the start is itself the first run."""
    start = parts.start.take()
    if not start:
        return None
    base, day = _base_for_start(start, parts.until.value, context), None
    if not start.has_day and (days := stretch_of(start, context, context.today)):
        day = days[0]
        context.assume(f"It starts on {date_text(day)}.")
    if start.instant or start.clocks or needs_time or (start.delay.value and start.delay.value.seconds):
        return moment_of(start, context, base, day)
    # "Daily at 8pm starting tonight" starts today, although "night" alone means a later hour.
    start.day_parts.take()
    return context.midnight(day or day_of(start, context, context.day_of(base)) or context.today)


def ended(rule: Rule, parts: Parts, context: Context) -> Rule:
    """The rule with its count and its end."""
    if (count := parts.count.take()) is not None:
        rule = replace(rule, count=count)
    if not rule.until and (until := parts.until.take()):
        return _until(rule, until, max(rule.start, context.now) if parts.start else context.now, context)
    if not rule.until and (length := parts.length.take()):
        rule = _lasting(rule, length, parts, context)
        # "Daily at 9 for an hour" says how long each run takes, which no schedule can hold.
        if len(rule.upcoming(rule.start - TICK, 2)) < 2:
            raise ScheduleError(
                f"“{parts.length.typed}” ends before it repeats; remove it or make it longer."
            )
    return rule


def _base_for_start(start: Parts, until: Parts | None, context: Context) -> datetime:
    """Where to look from, for a start date that has no year."""
    if not (start.month.value and start.days.value) or start.year:
        return context.now
    named, coming = (
        (start.month.value, start.days.value[0]),
        (context.now, "The start is the next such date."),
    )
    if (
        until
        and (year := until.year.value or 0) > context.today.year
        and named[0] <= (until.month.value or 0)
    ):
        return context.either(coming, (context.midnight(date(year, 1, 1)), f"The start is in {year} too."))
    recent = (context.today - timedelta(back) for back in range(1, _RECENT.days))
    if any((day.month, day.day) == named for day in recent):
        return context.either((context.now - _RECENT, "The start is the date just past."), coming)
    return context.now


def _until(rule: Rule, until: Parts, base: datetime, context: Context) -> Rule:
    by_part_of_day = until.day_parts and (rule.kind is Kind.INTERVAL or not until.has_day)
    if until.instant or until.clocks or by_part_of_day:
        return _ending_at(rule, moment_of(until, context, base), context)
    day = day_of(until, context, context.day_of(base))
    if day:
        until.day_parts.take()
    elif days := stretch_of(until, context, context.day_of(base)):
        before, through = (
            (end, f"It ends on {date_text(end)}.") for end in (days[0] - timedelta(1), days[1])
        )
        day = context.either(before, through)
    return replace(rule, until=day)


def _lasting(rule: Rule, length: Duration, parts: Parts, context: Context) -> Rule:
    first = first_due(rule) or rule.start
    if rule.kind is Kind.INTERVAL and not parts.start:
        return _ending_at(rule, shifted(context.now, length, context), context)
    if rule.kind is Kind.INTERVAL or length.seconds:
        return _ending_at(rule, shifted(first, length, context) - TICK, context)
    last = length.after(context.day_of(first)) - timedelta(1)
    if rule.kind is Kind.WEEKLY and rule.weekdays == WORKING_DAYS and "day" in parts.length.typed.lower():
        by_runs = replace(rule, count=length.days * len(rule.times))
        runs_over = by_runs.next_after(context.midnight(last + timedelta(1)))
        if runs_over and context.either((True, "Only working days count."), (False, "Weekends count too.")):
            return by_runs
    context.assume(f"Counted from the first run, it ends on {date_text(last)}.")
    return replace(rule, until=last)


def _ending_at(rule: Rule, end: datetime, context: Context) -> Rule:
    """A rule ends on a whole day, so an end within one is kept as a number of runs."""
    first = first_due(rule)
    if not first or first > end:
        raise ScheduleError(ENDS_TOO_SOON)
    count, last = rule.span(first, end)
    context.assume(f"The last run is on {moment_text(last, rule.zone)}.")
    return replace(rule, count=count)

"""Decides which kind of rule the parts of a phrase describe, and builds it."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from scheduler.phrases.bounds import ended, start_of
from scheduler.phrases.calendar_rules import calendar_rule, names_its_start
from scheduler.phrases.context import Context
from scheduler.phrases.dates import day_of
from scheduler.phrases.moments import moment_of, times_on
from scheduler.phrases.parts import Parts
from scheduler.phrases.times import HOUR, check_hourly, times_in_window
from scheduler.rules import Kind, Rule, ScheduleError, Unit
from scheduler.rules.kinds import WEEKEND
from scheduler.rules.wallclock import DAY, time_at, wall_at
from scheduler.rules.wording import counted, first_due


def build(parts: Parts, context: Context) -> Rule:
    if parts.window and not parts.step:
        raise ScheduleError(f"“{parts.window.typed}” is a range of times; add how often, as in “every hour”.")
    if parts.minutes and not parts.step:
        raise ScheduleError(f"“{parts.minutes.typed}” names no hour; add one, or “every hour”.")
    rule = _series(parts, context)
    if rule:
        _drop_daily_count(rule, parts, context)
        rule = ended(rule, parts, context)
        _note_spent_runs(rule, context)
    else:
        rule = _one_day(parts, context)
    parts.check_all_used()
    return rule


def _series(parts: Parts, context: Context) -> Rule | None:
    if expression := parts.cron.take():
        return _cron(expression, parts, context)
    if not parts.step:
        return calendar_rule(parts, context) if _repeats(parts) else None
    if _names_one_day(parts):
        return None
    on_some_days = parts.weekdays or parts.excepted or parts.days or parts.nth or parts.period
    if on_some_days or parts.window or parts.weeks_ahead or parts.months_ahead or parts.month:
        return calendar_rule(parts, context)
    return _interval(parts, context)


def _repeats(parts: Parts) -> bool:
    """True with "every", and for days that make no sense as a single date."""
    if parts.repeats or parts.period:
        return True
    if parts.days or parts.nth:
        is_several = len(parts.days.value or parts.nth.value or ()) > 1
        is_end = "end" in parts.days.typed.lower()
        return not (parts.month or parts.months_ahead) and (
            is_several or (bool(parts.of_month) and not is_end)
        )
    weekdays = parts.weekdays.value or ()
    is_one_weekend = weekdays == WEEKEND and "weekend" in parts.weekdays.typed.lower()
    return len(weekdays) > 1 and not parts.which and not is_one_weekend


def _names_one_day(parts: Parts) -> bool:
    """For "every hour tomorrow". "Every hour on Monday" is read as each Monday."""
    if parts.period:
        return False
    is_date = parts.days and (parts.month or parts.months_ahead)
    return bool(parts.days_ahead or is_date or (parts.which and len(parts.weekdays.value or ()) == 1))


def _cron(expression: str, parts: Parts, context: Context) -> Rule:
    start = start_of(parts, context) or context.soon
    if not names_its_start(parts):
        start = max(start, context.soon)
    return Rule(kind=Kind.CRON, zone=context.zone, start=start, cron=expression)


def _interval(parts: Parts, context: Context) -> Rule:
    step, minutes = parts.step.take() or 0, parts.minutes.take()
    start = _first_run(parts, context, any_time=bool(minutes))
    if minutes:
        check_hourly(step, parts)
        if len(minutes) > 1 and step > HOUR:
            raise ScheduleError(
                f"“{parts.minutes.typed}” needs “every hour”, or hours such as “from 9 to 5”."
            )
        expression = f"{','.join(map(str, minutes))} * * * *"
        hourly = Rule(kind=Kind.CRON, zone=context.zone, start=start or context.soon, cron=expression)
        if len(minutes) > 1:
            return hourly
        start = first_due(hourly)
    if not start:
        start = context.now.replace(microsecond=0) + timedelta(seconds=step)
        context.assume("The first run is one interval from now.")
    every, unit = Unit.fitting(step)
    return Rule(kind=Kind.INTERVAL, zone=context.zone, start=start, every=every, unit=unit)


def _first_run(parts: Parts, context: Context, *, any_time: bool) -> datetime | None:
    start = parts.start.value
    if start and not start.clocks:
        start.clocks.adopt(parts.clocks)
    if parts.clocks:
        raise ScheduleError(
            f"“{parts.step.typed}” cannot keep to “{parts.clocks.typed}”; "
            "write “starting at” for the first run, or “every day” for a fixed time."
        )
    if start and start.days_ahead.value == 0 and not (start.has_time or start.weekdays or start.delay):
        parts.start.value = None  # "Starting today" is what an interval does anyway.
    return start_of(parts, context, needs_time=not any_time or bool(start and start.has_time))


def _one_day(parts: Parts, context: Context) -> Rule:
    """A one-off, or several runs on a single day."""
    if parts.count.value == 1:
        parts.count.take()
    for bound in (parts.start, parts.until, parts.length, parts.count):
        if bound and not bound.used:
            hint = "give its hours as in “from 9 to 5”" if parts.step else "add how often, as in “every day”"
            raise ScheduleError(f"“{bound.typed}” needs a schedule that goes on; {hint}.")
    is_several = parts.step or parts.has_several_times
    if is_several and (day := day_of(parts, context, context.today)):
        times = times_in_window(parts, context) if parts.step else times_on(day, parts, context)
        return _runs_on(day, times, context)
    return Rule(kind=Kind.ONCE, zone=context.zone, start=moment_of(parts, context, context.now))


def _runs_on(day: date, times: list[int], context: Context) -> Rule:
    start = context.instant(wall_at(day, times[0]))
    rule = Rule(kind=Kind.DAILY, zone=context.zone, start=start, times=tuple(map(time_at, times)))
    if times[-1] < DAY:
        return replace(rule, until=day)
    return replace(rule, count=rule.span(start, context.instant(wall_at(day, times[-1])))[0])


def _drop_daily_count(rule: Rule, parts: Parts, context: Context) -> None:
    """In "daily, twice, at 9 and 17" the count may only be announcing the times."""
    count = parts.count.value
    if parts.count_is_plain:
        return
    if count in (2, 3, 4) and parts.period.value == (1, "day") and not (parts.has_time or parts.step):
        raise ScheduleError(
            f"“{parts.count.typed}” may be each day or in all; list the times, or write “for {count} runs”."
        )
    if not 1 < len(rule.times) == count:
        return
    if context.either((True, "The number is for each day."), (False, "The number is of runs in all.")):
        parts.count.value = None


def _note_spent_runs(rule: Rule, context: Context) -> None:
    first = first_due(rule)
    if rule.count and first and first <= context.now:
        context.assume(f"The start is past, so {counted(rule.span(first, context.now)[0], 'run')} went by.")

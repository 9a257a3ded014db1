"""Builds the daily, weekly, monthly and yearly rules."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

from scheduler.phrases.bounds import start_of
from scheduler.phrases.context import Context
from scheduler.phrases.dates import check_exists, stretch_of
from scheduler.phrases.parts import Parts, Period
from scheduler.phrases.times import Midnight, times_in_window, times_of
from scheduler.rules import Kind, Rule, ScheduleError
from scheduler.rules.kinds import ALL_WEEK, LAST
from scheduler.rules.wallclock import DAY, time_at
from scheduler.rules.wording import MONTH_NAMES, WEEKDAY_NAMES, date_text, first_due, listed, ordinal

# What "twice a week" and "twice a month" mean when no days are named.
_TWICE_A_WEEK = (0, 3)
_TWICE_A_MONTH = (1, 15)


def calendar_rule(parts: Parts, context: Context) -> Rule:
    _gather_time(parts, context)
    period = _period(parts, context)
    given = start_of(parts, context)
    start, until = given, None
    if not given and period.unit in ("day", "week") and (days := stretch_of(parts, context, context.today)):
        context.assume(f"It runs only from {date_text(days[0])} to {date_text(days[1])}.")
        start, until = max(context.midnight(days[0]), context.soon), days[1]
    names_no_day = not (parts.weekdays or parts.days or parts.nth or parts.month or parts.frequency)
    if not start and names_no_day and period.every > 1 and period.unit != "day":
        start = context.midnight(context.today)  # "Every 3 months" counts from today.
    fields = _day_fields(period, parts, context, context.day_of(start or context.now))
    fields |= _time_fields(fields, parts, context)
    rule = Rule(zone=context.zone, start=start or context.soon, until=until, **fields)
    rule = _in_its_months(rule, period, parts, context)
    _check_frequency(rule, parts)
    return rule if names_its_start(parts) else _from_now(rule, context)


def names_its_start(parts: Parts) -> bool:
    """True if the start is a date, which is kept even when past. "Today" gives up the runs it has missed."""
    start = parts.start.value
    return bool(start and (start.instant or start.month or start.clocks))


def _gather_time(parts: Parts, context: Context) -> None:
    """In "daily starting Monday at 7", the time is that of every run."""
    start, until = parts.start.value, parts.until.value
    if parts.step:
        for bound in (parts.start, parts.until):
            # In "hourly from 9am on weekdays" the time bounds each day, and not the series.
            if bound.value and bound.value.has_time and not bound.value.has_day:
                raise ScheduleError(
                    f"“{bound.typed}” gives one end of the day; give both, as in “from 9 to 5”."
                )
    elif start and start.has_time and not parts.clocks:
        parts.clocks.adopt(start.clocks)
        if not parts.day_parts:
            parts.day_parts.adopt(start.day_parts)
    elif until and until.clocks and until.has_day and not parts.clocks:
        context.assume(f"“{until.clocks.typed}” is the time of every run.")
        parts.clocks.adopt(until.clocks)


def _period(parts: Parts, context: Context) -> Period:
    of_month = parts.of_month.take() if parts.days or parts.nth else None
    if period := parts.period.take():
        return period
    if parts.days or parts.nth:
        if not parts.repeats:
            context.assume("It repeats every month.")
        if parts.month:
            return Period(1, "year")
        return Period(1, "month") if of_month else _weeks_or_months(parts, context)
    if parts.weekdays:
        if not parts.repeats and not parts.weeks_ahead:
            context.assume("It repeats every week.")
        return Period(1, "week")
    if not (parts.repeats or parts.excepted):
        context.assume("It repeats every day.")
    return Period(1, "day")


def _weeks_or_months(parts: Parts, context: Context) -> Period:
    """To some "every second Tuesday" is every two weeks, and to others once a month."""
    nth = parts.nth.value or ()
    if len(nth) != 1 or nth[0] < 2:
        return Period(1, "month")
    if len(parts.weekdays.value or ()) > 1:
        raise ScheduleError(f"“{parts.nth.typed}” is unclear; add “of the month” if that is what it means.")
    if context.either((True, f"It means every {nth[0]} weeks."), (False, "It means once a month.")):
        parts.nth.take()
        return Period(nth[0], "week")
    return Period(1, "month")


def _day_fields(period: Period, parts: Parts, context: Context, first: date) -> dict[str, Any]:
    every, unit = period
    if unit == "week" or (period == (1, "day") and (parts.weekdays or parts.excepted)):
        return {"kind": Kind.WEEKLY, "every": every, "weekdays": _weekdays(unit, parts, context, first)}
    if unit == "day":
        return {"kind": Kind.DAILY, "every": every}
    months = every * {"month": 1, "quarter": 3, "year": 12}[unit]
    if unit == "year" and (parts.days or parts.nth) and not parts.month:
        raise ScheduleError("A yearly schedule needs a month; name one, as in “every year on 3 March”.")
    if nth := parts.nth.take():
        return {"kind": Kind.MONTHLY, "every": months, "nth": nth, "weekdays": parts.weekdays.take()}
    days = parts.days.take() or _default_days(unit, parts, context, first)
    if unit != "year":
        if max(days) > 28:
            context.assume("In a shorter month it runs on the last day.")
        return {"kind": Kind.MONTHLY, "every": months, "days": days}
    month = parts.month.take() or first.month
    check_exists(days, month)
    if month == 2 and 29 in days:
        context.assume("Outside leap years it runs on 28 February.")
    return {"kind": Kind.YEARLY, "every": every, "days": days, "month": month}


def _weekdays(unit: str, parts: Parts, context: Context, first: date) -> tuple[int, ...]:
    weekdays = parts.weekdays.take() or (ALL_WEEK if unit == "day" else ())
    if not weekdays:
        weekdays = _TWICE_A_WEEK if parts.frequency.value == 2 else (first.weekday(),)
        context.assume(f"No day was given, so it is {listed([WEEKDAY_NAMES[day] for day in weekdays])}.")
    excepted = parts.excepted.take() or ()
    if not (left := tuple(day for day in weekdays if day not in excepted)):
        raise ScheduleError(f"“{parts.excepted.typed}” leaves no day, so it never fires; keep at least one.")
    return left


def _default_days(unit: str, parts: Parts, context: Context, first: date) -> tuple[int, ...]:
    days: tuple[int, ...] = (first.day,)
    if parts.frequency.value == 2:
        days = _TWICE_A_MONTH
    elif parts.month or (unit == "quarter" and not parts.start):
        days = (1,)
    context.assume(f"No day was given, so it is the {listed([ordinal(day) for day in days])}.")
    return days


def _time_fields(fields: dict[str, Any], parts: Parts, context: Context) -> dict[str, Any]:
    weekly = fields["kind"] is Kind.WEEKLY
    if parts.step:
        times = times_in_window(parts, context)
    else:
        midnight = {Kind.DAILY: Midnight.MOOT, Kind.WEEKLY: Midnight.EITHER}.get(
            fields["kind"], Midnight.START
        )
        times = times_of(parts, context, midnight)
    moved: dict[str, Any] = {}
    any_day = fields["kind"] is Kind.DAILY and (fields["every"] == 1 or times[0] >= DAY)
    if times[-1] >= DAY and not any_day:
        if parts.step and times[-1] == DAY:
            times.pop()
            context.assume("The run at midnight is left out, as it belongs to the next day.")
        elif weekly and times[0] >= DAY and (fields["every"] == 1 or len(fields["weekdays"]) == 1):
            moved = {"weekdays": tuple((day + 1) % 7 for day in fields["weekdays"])}
            context.assume("After midnight it is already the next day.")
        else:
            raise ScheduleError("Those times run past midnight into other days; name the days they fall on.")
    return {"times": tuple(map(time_at, times)), **moved}


def _in_its_months(rule: Rule, period: Period, parts: Parts, context: Context) -> Rule:
    """Quarters, and "the first Monday of every March", are monthly rules that start in the right month."""
    if period.unit == "year" and rule.nth:
        months = [parts.month.take() or 1]
    elif period.unit == "quarter" and not (parts.start and not (parts.days or parts.nth)):
        places = rule.days + rule.nth
        months = list(range(3 if places == (LAST,) else 1, 13, 3))
        context.assume(f"Quarters mean {listed([MONTH_NAMES[month - 1] for month in months])}.")
    else:
        return rule
    monthly = replace(rule, every=1)
    due = first_due(monthly)
    while due and context.day_of(due).month not in months:
        due = monthly.next_after(due)
    return replace(rule, start=due or rule.start)


def _check_frequency(rule: Rule, parts: Parts) -> None:
    frequency = parts.frequency.take()
    period = parts.period.value
    days = 1 if period and period.unit == "day" else len(rule.nth or rule.days or rule.weekdays)
    if frequency is not None and frequency != days * len(rule.times):
        what = "times, as in “at 9am and 5pm”" if period and period.unit == "day" else "days"
        raise ScheduleError(f"“{parts.frequency.typed}” needs {frequency} named {what}; list them.")


def _from_now(rule: Rule, context: Context) -> Rule:
    """The same rhythm, without the due times that have gone by."""
    if rule.start >= context.soon:
        return rule
    start: datetime | None = rule.next_after(context.now) if rule.every > 1 else None
    return replace(rule, start=start or context.soon)

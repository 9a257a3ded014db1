"""A rule as explicit form fields, and back."""

import calendar
import re
from collections.abc import Mapping
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from django import forms

from scheduler.rules import Kind, Rule, ScheduleError, Unit, zone_named
from scheduler.rules.fields import OUT_OF_RANGE
from scheduler.rules.kinds import LAST, WORKING_DAYS
from scheduler.rules.wallclock import YEARS, instant_of, wall_of
from scheduler.rules.wording import clock_text

# What "Repeats" offers: label, kind of rule, and the fields shown for it. tasks.css does the showing.
PATTERNS = {
    "once": ("Once", Kind.ONCE, ()),
    "interval": ("At an interval", Kind.INTERVAL, ("every", "unit")),
    "daily": ("Daily", Kind.DAILY, ("every", "times")),
    "weekdays": ("Every weekday", Kind.WEEKLY, ("times",)),
    "weekly": ("Weekly", Kind.WEEKLY, ("every", "times", "weekdays")),
    "monthly": ("Monthly, by date", Kind.MONTHLY, ("every", "times", "days")),
    "nth": ("Monthly, by weekday", Kind.MONTHLY, ("every", "times", "nth", "weekdays")),
    "yearly": ("Yearly", Kind.YEARLY, ("every", "times", "month", "days")),
    "cron": ("By a cron expression", Kind.CRON, ("cron",)),
}
PLACES = [(1, "First"), (2, "Second"), (3, "Third"), (4, "Fourth"), (5, "Fifth"), (LAST, "Last")]
BLANK = {"pattern": "once", "every": 1, "unit": Unit.MINUTES, "times": "09:00", "month": 1}


class RuleForm(forms.Form):
    """Only gathers the values. `Rule` judges them."""

    pattern = forms.ChoiceField(label="Repeats", choices=[(key, each[0]) for key, each in PATTERNS.items()])
    every = forms.IntegerField(widget=forms.NumberInput({"min": 1}))
    unit = forms.ChoiceField(choices=[(unit.value, unit.value) for unit in Unit])
    month = forms.TypedChoiceField(coerce=int, choices=list(enumerate(calendar.month_name))[1:])
    days = forms.CharField(label="Days of the month", widget=forms.TextInput({"placeholder": "1, 15, last"}))
    times = forms.CharField(label="Times of day", widget=forms.TextInput({"placeholder": "09:00, 17:30"}))
    cron = forms.CharField(label="Cron expression", widget=forms.TextInput({"placeholder": "0 9 * * 1-5"}))
    nth = forms.TypedMultipleChoiceField(
        label="Which in the month", coerce=int, choices=PLACES, widget=forms.CheckboxSelectMultiple
    )
    weekdays = forms.TypedMultipleChoiceField(
        label="Days of the week",
        coerce=int,
        choices=list(enumerate(calendar.day_abbr)),
        widget=forms.CheckboxSelectMultiple,
    )
    start = forms.CharField(required=False, widget=forms.TextInput({"type": "datetime-local", "step": 1}))
    zone = forms.CharField(label="Time zone", widget=forms.TextInput({"list": "zones"}))
    until = forms.DateField(label="Last day", required=False, widget=forms.TextInput({"type": "date"}))
    count = forms.IntegerField(label="Number of runs", required=False, widget=forms.NumberInput({"min": 1}))

    def clean(self) -> None:
        """What is left in a hidden field must not stand in the way."""
        pattern = self.cleaned_data.get("pattern", "once")
        self.used = (*PATTERNS[pattern][2], *(("until", "count") if pattern != "once" else ()))
        for name in self.errors.keys() - {"pattern", "start", "zone", *self.used}:
            del self.errors[name]

    def rule(self, shown: Rule | None, now: datetime) -> Rule:
        """`shown` is the rule that filled the fields. A repeating one with no start begins `now`."""
        for name, errors in self.errors.items():
            raise ScheduleError(f"{self[name].label}: {errors[0]}")
        data = self.cleaned_data
        values = {name: data[name] for name in self.used}
        if "times" in values:
            values["times"] = tuple(map(_clock, _items(values["times"])))
        if "days" in values:
            values["days"] = tuple(map(_day, _items(values["days"])))
        if data["pattern"] == "weekdays":
            values["weekdays"] = WORKING_DAYS
        if data["pattern"] == "once" and not data["start"]:
            raise ScheduleError("Say when it should run.")
        zone = zone_named(data["zone"])
        start = _start(data["start"], zone, shown) if data["start"] else now.replace(microsecond=0)
        return Rule(kind=PATTERNS[data["pattern"]][1], zone=zone, start=start, **values)


def values_of(rule: Rule) -> Mapping[str, Any]:
    pattern = "nth" if rule.nth else rule.kind.value
    if rule.kind is Kind.WEEKLY and rule.weekdays == WORKING_DAYS and rule.every == 1:
        pattern = "weekdays"
    return {
        "pattern": pattern,
        "every": rule.every,
        "unit": rule.unit.value,
        "month": rule.month or BLANK["month"],
        "days": ", ".join([str(day) for day in rule.days if day != LAST] + ["last"] * (LAST in rule.days)),
        "times": ", ".join(map(clock_text, rule.times)) or BLANK["times"],
        "cron": rule.cron,
        "nth": list(rule.nth),
        "weekdays": list(rule.weekdays),
        "start": _wall(rule).isoformat(),
        "zone": rule.zone,
        "until": rule.until.isoformat() if rule.until else "",
        "count": rule.count or "",
    }


def _wall(rule: Rule) -> datetime:
    return wall_of(rule.start, ZoneInfo(rule.zone)).replace(microsecond=0)


def _start(text: str, zone: str, shown: Rule | None) -> datetime:
    try:
        wall = datetime.fromisoformat(text)
    except ValueError:
        raise ScheduleError("The start is not a date and time; write it like 2030-01-31T09:00.") from None
    # The field can show neither microseconds nor which pass of a repeated hour is meant.
    if shown and (wall, zone) == (_wall(shown), shown.zone):
        return shown.start
    if not YEARS[0] - 1 <= wall.year <= YEARS[-1] + 1:
        raise ScheduleError(OUT_OF_RANGE)
    return wall if wall.tzinfo else instant_of(wall, ZoneInfo(zone))


def _items(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _clock(text: str) -> time:
    if not (found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?", text)):
        raise ScheduleError(f"“{text[:20]}” is not a time of day; write it like 09:00 or 17:30.")
    return time(int(found[1]), int(found[2]), int(found[3] or 0))


def _day(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,2}|last", text):
        raise ScheduleError(f"“{text[:20]}” is not a day of the month; give a number from 1 to 31, or last.")
    return LAST if text == "last" else int(text)

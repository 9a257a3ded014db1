"""Cron expressions. cronsim reads the fields; the timetable turns them into instants.

cronsim's own iterator can step backwards inside a repeated hour, and can count only by visiting every time.
"""

from datetime import UTC, date, datetime

from cronsim import CronSim, CronSimError

from scheduler.rules.errors import ScheduleError

NAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
FIVE_FIELDS = "Cron takes five fields (minute, hour, day, month, weekday), as in “30 8 * * 1-5”."
_LONGEST = 300  # Room to list every minute, and a bound on the digits that reach int().


class Cron:
    def __init__(self, expression: str) -> None:
        if expression.startswith("@") and expression not in NAMES:
            raise ScheduleError(f"“{expression[:40]}” is not a schedule; use one of {', '.join(NAMES)}.")
        fields = NAMES.get(expression, expression).split()
        if len(fields) != 5 or len(expression) > _LONGEST:
            raise ScheduleError(FIVE_FIELDS)
        self._sim = _read(fields)
        # As in Debian cron, a job with a wildcard time keeps its pace through a clock change.
        self.keeps_pace = fields[0].startswith("*") or fields[1].startswith("*")

    def seconds(self) -> list[int]:
        """The times of day, as seconds from midnight."""
        return sorted(hour * 3600 + minute * 60 for hour in self._sim.hours for minute in self._sim.minutes)

    def matches(self, day: date) -> bool:
        return day.month in self._sim.months and self._sim.match_day(day)

    def explain(self) -> str:
        return self._sim.explain()


def _read(fields: list[str]) -> CronSim:
    expression = " ".join(fields)
    try:
        return _simulator(expression)
    except CronSimError as error:
        field = str(error).removeprefix("Bad ")
    # cronsim reports 30 February as a bad day, although the field is good by itself.
    if field == "day-of-month" and _is_day_field(fields[2]):
        raise ScheduleError(f"“{expression}” never fires, as that month has no such day; choose another day.")
    raise ScheduleError(f"The {field} field of the cron expression “{expression}” is not valid; correct it.")


def _is_day_field(field: str) -> bool:
    try:
        _simulator(f"* * {field} * *")
    except CronSimError:
        return False
    return True


def _simulator(expression: str) -> CronSim:
    return CronSim(expression, datetime.min.replace(tzinfo=UTC))

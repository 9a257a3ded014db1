"""Due times around real clock changes, against a walk that reads the clock once a minute."""

import random
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

import pytest

from scheduler.rules import Kind, Rule, Unit

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def due(zone, start, count, **fields):
    rule = Rule(zone=zone, start=datetime.fromisoformat(start), **fields)
    return [f"{moment.astimezone(ZoneInfo(zone)):%d %H:%M%z}" for moment in rule.upcoming(rule.start, count)]


def test_skipped_times_run_once_when_the_gap_ends():
    found = due("Europe/Berlin", "2029-03-24T12:00Z", 2, kind=Kind.DAILY, times=(time(2, 10), time(2, 40)))
    assert found == ["25 03:00+0200", "26 02:10+0200"]


@pytest.mark.parametrize(
    "fields", [{"kind": "daily", "times": [time(2, 45)]}, {"kind": "cron", "cron": "45 2 * * *"}]
)
def test_a_repeated_time_runs_once_even_if_asked_inside_the_repeat(fields):
    assert due("Europe/Berlin", "2029-10-27T12:00Z", 2, **fields) == ["28 02:45+0200", "29 02:45+0100"]
    assert due("Europe/Berlin", "2029-10-28T02:05+01:00", 1, **fields) == ["29 02:45+0100"]


def test_wildcard_cron_keeps_its_pace_through_the_repeat():
    found = due("Europe/Berlin", "2029-10-28T02:00+02:00", 3, kind=Kind.CRON, cron="20 * * * *")
    assert found == ["28 02:20+0200", "28 02:20+0100", "28 03:20+0100"]


def test_an_interval_is_elapsed_time():
    found = due("Europe/Berlin", "2029-03-24T12:00+01:00", 1, kind=Kind.INTERVAL, every=24, unit=Unit.HOURS)
    assert found == ["25 13:00+0200"]


def test_a_day_that_never_happened_runs_when_the_next_begins():
    found = due("Pacific/Apia", "2011-12-29T12:00-10:00", 2, kind=Kind.DAILY, times=(time(8),))
    assert found == ["31 00:00+1400", "31 08:00+1400"]


def changes_in(zone, year):
    """A UTC midnight just before each change of the clocks."""
    days = [datetime(year, 1, 1, tzinfo=UTC) + number * DAY for number in range(366)]
    offsets = [day.astimezone(zone).utcoffset() for day in days]
    return [day for day, (before, after) in zip(days, pairwise(offsets), strict=False) if before != after]


def walk(zone, start):
    """Each minute for three days: the instant, the clock, and the readings it reaches for the first time."""
    highest = (start - MINUTE).astimezone(zone).replace(tzinfo=None)
    for number in range(3 * 1440):
        moment = start + number * MINUTE
        wall, reached = moment.astimezone(zone).replace(tzinfo=None), []
        while highest < wall:
            highest += MINUTE
            reached.append(highest)
        yield moment, wall, reached


def samples(chance, minutes):
    """Rules aimed at the change, each with the instants at which the walk finds it due."""
    change = next(wall for (_, wall, _), (_, after, _) in pairwise(minutes) if after - wall != MINUTE)
    times = {(change + chance.randint(-70, 70) * MINUTE).time() for _ in range(3)} | {time(0), time(23, 30)}
    hits = [(moment, wall) for moment, _, reached in minutes for wall in reached if wall.time() in times]
    weekday, day, one = change.weekday(), change.day, chance.choice(sorted(times))
    first = hits[0][1].date()

    def where(matches):
        return sorted({moment for moment, wall in hits if matches(wall)})

    yield {"kind": "daily", "times": times}, where(lambda wall: True)
    yield {"kind": "daily", "times": times, "count": 8}, where(lambda wall: True)[:8]
    yield (
        {"kind": "daily", "times": times, "every": 2},
        where(lambda wall: (wall.date() - first).days % 2 == 0),
    )
    yield (
        {"kind": "daily", "times": times, "until": change.date()},
        where(lambda w: w.date() <= change.date()),
    )
    yield {"kind": "weekly", "times": times, "weekdays": [weekday]}, where(lambda w: w.weekday() == weekday)
    on_the_day = where(lambda wall: wall.date() == date(change.year, change.month, day))
    yield {"kind": "monthly", "times": times, "nth": [(day + 6) // 7], "weekdays": [weekday]}, on_the_day
    yield {"kind": "yearly", "times": times, "days": [day], "month": change.month}, on_the_day
    yield {"kind": "cron", "cron": f"{one.minute} {one.hour} * * *"}, where(lambda wall: wall.time() == one)
    hourly = [moment for moment, wall, _ in minutes if wall.minute == one.minute]
    yield {"kind": "cron", "cron": f"{one.minute} * * * *"}, hourly
    yield {"kind": "interval", "every": 97}, [moment for moment, _, _ in minutes[::97]]


def test_due_times_match_a_minute_by_minute_walk_in_every_zone_that_changes_its_clocks():
    chance, zones = random.Random(1), set()
    for key in sorted(available_timezones() - {"localtime", "Factory"}):
        zone = ZoneInfo(key)
        # Names with no region, such as EST5EDT, are other names for regional zones.
        for before in changes_in(zone, 2029) if "/" in key else ():
            zones.add(key)
            minutes = list(walk(zone, before - DAY))
            start, end = minutes[0][0], minutes[-1][0]
            for fields, expected in samples(chance, minutes):
                rule = Rule(zone=key, start=start, **fields)
                found = rule.upcoming(start - MINUTE, len(expected) + 1)
                assert [moment for moment in found if moment <= end] == expected, rule
                assert rule.span(expected[0], end) == (len(expected), expected[-1]), rule
                asked = before + chance.randrange(86_400) * timedelta(seconds=1)
                if later := [moment for moment in expected if moment > asked]:
                    assert rule.next_after(asked) == later[0], (rule, asked)
    assert len(zones) > 150

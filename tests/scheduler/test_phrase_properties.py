"""Seeded random rules and phrases."""

import random
from datetime import UTC, datetime, time, timedelta

from scheduler.phrases import Ambiguous, parse, spell
from scheduler.phrases.vocabulary import SYNONYMS
from scheduler.rules import Kind, Rule, ScheduleError, Unit

ZONES = ["UTC", "Europe/Berlin", "America/Santiago", "America/Nuuk", "Australia/Lord_Howe", "Asia/Kathmandu"]
CRONS = [
    "@monthly",
    "*/20 9-17 * * mon-fri",
    "30 2 L * *",
    "0 0 1,15 jan,jul 5#2",
    "5 4 * * 0",
    "0 12 LW * 5L",
]
# Just before the clocks go back, and forward, in Berlin.
MOMENTS = [datetime(2029, 10, 28, tzinfo=UTC), datetime(2030, 3, 31, tzinfo=UTC)]
PIECES = [
    *("every", "every", "at", "at", "on", "in", "of", "the", "and", "from", "to", "until", "starting", "for"),
    *("next", "this", "last", "other", "second", "half", "quarter", "past", "except", "am", "pm", "noon"),
    *("0", "1", "2", "5", "9", "12", "24", "31", "60", "2199", "9999", "9" * 40, "0th", "1st", "31st", "1.5"),
    *("9:30", "00:00", ":15", "99:99", "3/4", "0/0/0", "2029-02-30", "2199-12-31", "0001-01-01T00:00+14:00"),
    *(
        "*",
        "*/0",
        "-",
        "+",
        "@daily",
        "UTC+14",
        "Tokyo",
        "İ",
        "²",
        "٣",
        "\0",
        "\ud800",
        "a",
        "twenty",
        "hundred",
    ),
]
CLAUSES = [
    *(
        "every day",
        "every 2 weeks",
        "monthly",
        "quarterly",
        "yearly",
        "biweekly",
        "every 15 minutes",
        "hourly",
    ),
    *(
        "every 100 years",
        "twice a day",
        "0 times a day",
        "on weekdays",
        "Friday",
        "next Sunday",
        "this weekend",
    ),
    *(
        "on the 31st",
        "fifth Monday",
        "last day",
        "of the month",
        "29 Feb",
        "in March",
        "next week",
        "next month",
    ),
    *(
        "today",
        "tomorrow",
        "tonight",
        "now",
        "in 3 days",
        "in 199 years",
        "in 90 min",
        "31 Dec 2199",
        "1/1/1970",
    ),
    *(
        "at 3",
        "at 9 and 17",
        "at midnight",
        "morning",
        "from 22 to 2",
        "at :30",
        "except Friday",
        "2030-01-01T00:00",
    ),
    *(
        "starting",
        "starting",
        "until",
        "until",
        "for 2 weeks",
        "for 0 days",
        "for 5 hours",
        "3 times",
        "once",
    ),
]


def some(chance, values, most):
    return chance.sample(list(values), chance.randint(1, most))


def any_moment(chance):
    reach = chance.choice([3 * 3600, 400 * 86_400])
    return chance.choice(MOMENTS) + timedelta(seconds=chance.randrange(-reach, reach))


def any_times(chance):
    if chance.random() < 0.7:
        minutes = some(chance, range(0, 1440, chance.choice([1, 30])), 6)
    else:
        first, step = chance.randrange(0, 1440, 30), chance.choice([1, 15, 60, 90])
        minutes = [first + number * step for number in range(chance.randint(2, 16))]
    second = chance.choice([0, 0, 0, 7])
    return [time(minute // 60 % 24, minute % 60, second) for minute in minutes]


def any_rule(chance):
    kind, start = chance.choice(list(Kind)), any_moment(chance)
    by_weekday = kind is Kind.MONTHLY and chance.random() < 0.5
    return Rule(
        kind=kind,
        zone=chance.choice(ZONES),
        start=start.replace(microsecond=chance.choice([0, 0, 500])),
        every=chance.randint(10, 200) if kind is Kind.INTERVAL else chance.choice([1, 1, 2, 3, 12]),
        unit=chance.choice(list(Unit)),
        times=any_times(chance),
        weekdays=some(chance, range(7), chance.choice([1, 7])),
        days=() if by_weekday else some(chance, [-1, *range(1, 32)], chance.choice([1, 12])),
        nth=some(chance, [-1, 1, 2, 3, 4, 5], 3) if by_weekday else (),
        month=chance.randint(1, 12),
        cron=chance.choice(CRONS),
        until=chance.choice([None, any_moment(chance).date()]),
        count=chance.choice([None, chance.randint(1, 9)]),
    )


def test_a_spelled_rule_is_read_back_with_the_same_due_times():
    chance = random.Random(2)
    for _ in range(1500):
        rule, now = any_rule(chance), any_moment(chance)
        text = spell(rule, now=now)
        again = parse(text, zone=rule.zone, now=now, allow_past=True).rule
        assert again.upcoming(now, 12) == rule.upcoming(now, 12), (text, now)
        assert Rule.from_json(rule.to_json()) == rule


def test_a_spelled_rule_can_be_read_at_any_later_time():
    chance = random.Random(3)
    for _ in range(500):
        rule = any_rule(chance)
        now = rule.start + timedelta(hours=chance.choice([0, 1, 100, 10_000]))
        again = parse(spell(rule), zone=rule.zone, now=now, allow_past=True).rule
        assert again.upcoming(now, 12) == rule.upcoming(now, 12), (spell(rule), now)


def readings_of(text, zone, now):
    try:
        return [parse(text, zone=zone, now=now)]
    except Ambiguous as error:
        return error.readings
    except ScheduleError:
        return []


def test_any_text_is_refused_or_gives_readings_that_fire_and_can_be_typed_back():
    chance, understood = random.Random(4), 0
    for _ in range(6000):
        pool = chance.choice([CLAUSES, CLAUSES, CLAUSES + PIECES, PIECES, PIECES + sorted(SYNONYMS)])
        text = chance.choice([" ", " ", " ", ", ", ""]).join(chance.choices(pool, k=chance.randint(1, 5)))
        now = any_moment(chance)
        for reading in readings_of(text, chance.choice(ZONES), now):
            understood += 1
            assert reading.rule.describe()
            again = parse(reading.text, zone=reading.rule.zone, now=now).rule
            assert again.upcoming(now, 3) == reading.rule.upcoming(now, 3) != [], (text, now)
    assert understood > 500

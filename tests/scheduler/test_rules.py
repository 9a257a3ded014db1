import json
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from scheduler.rules import Kind, Rule, ScheduleError, Unit

BERLIN = "Europe/Berlin"


def at(text, zone=BERLIN):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)


def rule(kind, start="2029-05-15 12:00", zone=BERLIN, **fields):
    return Rule(kind=kind, zone=zone, start=at(start, zone), **{"times": (time(7),), **fields})


def due(schedule, count, form="%Y-%m-%d"):
    found = schedule.upcoming(schedule.start - timedelta(seconds=1), count)
    return [moment.astimezone(ZoneInfo(schedule.zone)).strftime(form) for moment in found]


def test_a_one_off_is_due_once_and_only_strictly_later():
    once = rule(Kind.ONCE)
    assert once.upcoming(at("2029-01-01"), 3) == [at("2029-05-15 12:00")]
    assert once.next_after(once.start) is None
    assert not once.recurring


def test_an_interval_keeps_to_its_anchor_however_late_it_is_asked():
    often = rule(Kind.INTERVAL, every=20, unit=Unit.MINUTES)
    assert often.next_after(at("2090-02-01 10:27:13")) == at("2090-02-01 10:40")


def test_every_few_weeks_counts_from_the_first_matching_time():
    fortnightly = rule(Kind.WEEKLY, every=2, weekdays=(1,))
    assert due(fortnightly, 2) == ["2029-05-22", "2029-06-05"]


def test_days_beyond_a_short_month_fall_once_on_its_last():
    late = rule(Kind.MONTHLY, "2030-01-31 12:00", days=(30, 31, -1))
    assert due(late, 4) == ["2030-02-28", "2030-03-30", "2030-03-31", "2030-04-30"]


def test_cron_skips_a_month_that_lacks_its_day():
    assert due(rule(Kind.CRON, "2030-01-31 12:00", cron="0 7 30 * *"), 1) == ["2030-03-30"]


def test_the_last_working_day_steps_back_over_a_weekend():
    payday = rule(Kind.MONTHLY, nth=(-1,), weekdays=(0, 1, 2, 3, 4))
    assert due(payday, 2) == ["2029-05-31", "2029-06-29"]


def test_a_fifth_weekday_waits_for_a_month_that_has_one():
    assert due(rule(Kind.MONTHLY, nth=(5,), weekdays=(0,)), 2) == ["2029-07-30", "2029-10-29"]


def test_a_leap_day_falls_on_the_28th_in_other_years():
    assert due(rule(Kind.YEARLY, month=2, days=(29,)), 3) == ["2030-02-28", "2031-02-28", "2032-02-29"]


@pytest.mark.parametrize(
    "kind, fields", [(Kind.DAILY, {}), (Kind.CRON, {"cron": "0 7 * * *"}), (Kind.INTERVAL, {"every": 1440})]
)
def test_the_end_date_is_included_and_the_earlier_end_wins(kind, fields):
    bounded = {"start": "2029-05-15 07:00", "until": date(2029, 5, 17), **fields}
    assert due(rule(kind, **bounded), 9, "%d") == ["15", "16", "17"]
    assert due(rule(kind, count=2, **bounded), 9, "%d") == ["15", "16"]


def test_a_span_counts_a_year_of_missed_slots():
    often = rule(Kind.INTERVAL, every=10, unit=Unit.SECONDS)
    assert often.span(often.start, at("2030-05-15 12:00:09")) == (365 * 8640 + 1, at("2030-05-15 12:00"))
    minutely = rule(Kind.CRON, cron="* * * * *")
    assert minutely.span(minutely.start, at("2030-05-15 12:00")) == (365 * 1440 + 1, at("2030-05-15 12:00"))


def test_a_span_stops_at_the_end_of_the_rule():
    thrice = rule(Kind.DAILY, count=3)
    assert thrice.span(at("2029-05-16 07:00"), at("2031-01-01")) == (3, at("2029-05-18 07:00"))


def test_the_ends_of_time_are_safe_to_ask_about():
    for schedule in (rule(Kind.DAILY), rule(Kind.INTERVAL), rule(Kind.CRON, cron="@yearly")):
        assert schedule.next_after(datetime.max.replace(tzinfo=UTC)) is None
        assert schedule.next_after(datetime.min.replace(tzinfo=UTC))


def test_fields_are_sorted_and_unused_ones_are_reset():
    weekly = rule("weekly", weekdays=[4, 0, 4], days=(3,), cron="@daily", unit=Unit.HOURS)
    assert weekly == rule(Kind.WEEKLY, weekdays=(0, 4))


@pytest.mark.parametrize(
    "kind, fields, cause",
    [
        (Kind.INTERVAL, {"every": 9, "unit": Unit.SECONDS}, "10 seconds"),
        (Kind.INTERVAL, {"every": 10**30}, "out of range"),
        (Kind.DAILY, {"times": ()}, "time of day"),
        (Kind.DAILY, {"count": 0}, "number of runs"),
        (Kind.DAILY, {"until": date.max}, "out of range"),
        (Kind.WEEKLY, {"weekdays": (7,)}, "day of the week"),
        (Kind.MONTHLY, {"days": (0,)}, "day of the month"),
        (Kind.MONTHLY, {"days": (1,), "nth": (1,), "weekdays": (0,)}, "choose one"),
        (Kind.YEARLY, {"days": (1,)}, "needs a month"),
        (Kind.CRON, {"cron": "0 0 7 * * *"}, "five fields"),
        (Kind.CRON, {"cron": "0 24 * * *"}, "hour field"),
        (Kind.CRON, {"cron": "0 7 31 4 *"}, "never fires"),
        ("sometimes", {}, "not a kind"),
    ],
)
def test_a_bad_field_is_refused_with_its_cause(kind, fields, cause):
    with pytest.raises(ScheduleError, match=cause):
        rule(kind, **fields)


def test_the_stored_form_is_plain_and_stable():
    stored = {
        "kind": "weekly",
        "zone": BERLIN,
        "start": "2029-05-15T10:00:00+00:00",
        "every": 2,
        "times": ["07:00"],
        "weekdays": [0, 3],
        "until": "2029-12-31",
    }
    weekly = rule(Kind.WEEKLY, every=2, weekdays=(0, 3), until=date(2029, 12, 31))
    assert json.loads(json.dumps(weekly.to_json())) == stored
    assert Rule.from_json(stored) == weekly


@pytest.mark.parametrize("data", [None, [], {}, {"start": 3}, {"start": "2029-05-15T10:00Z", "colour": 1}])
def test_a_damaged_stored_form_is_refused(data):
    with pytest.raises(ScheduleError):
        Rule.from_json(data)


def test_moving_keeps_the_wall_clock_and_the_rhythm():
    home = rule(Kind.DAILY, every=3, count=4)
    assert due(home.moved_to("auckland"), 9, "%d %H:%M") == due(home, 9, "%d %H:%M")


def test_moving_an_interval_keeps_its_instants():
    home = rule(Kind.INTERVAL, every=5, unit=Unit.HOURS)
    assert home.moved_to("Asia/Seoul").upcoming(home.start, 3) == home.upcoming(home.start, 3)


@pytest.mark.parametrize(
    "kind, fields, words",
    [
        (Kind.ONCE, {}, "Once, on Tue 15 May 2029 at 12:00"),
        (Kind.INTERVAL, {"unit": Unit.HOURS, "count": 4}, "Every hour, 4 times in all"),
        (Kind.WEEKLY, {"weekdays": range(5)}, "Every weekday at 07:00"),
        (Kind.MONTHLY, {"days": (-1, 12)}, "Every month on the 12th and last day at 07:00"),
        (
            Kind.MONTHLY,
            {"days": (2,), "every": 6},
            "Every 6 months on the 2nd at 07:00, in June and December",
        ),
        (Kind.DAILY, {"times": [time(h) for h in range(8, 14)]}, "Every day, every hour from 08:00 to 13:00"),
        (Kind.CRON, {"cron": "@daily"}, "At 00:00 every day"),
    ],
)
def test_a_rule_describes_itself_in_plain_words(kind, fields, words):
    assert rule(kind, **fields).describe() == words

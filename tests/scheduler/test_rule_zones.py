from zoneinfo import available_timezones

import pytest

from scheduler.rules import ScheduleError, zone_named


@pytest.mark.parametrize(
    "typed, key",
    [
        ("europe/madrid", "Europe/Madrid"),
        ("  Los   Angeles ", "America/Los_Angeles"),
        ("São Paulo", "America/Sao_Paulo"),
        ("port-au-prince", "America/Port-au-Prince"),
        ("Pacific time", "America/Los_Angeles"),
        ("Central European Summer Time", "Europe/Paris"),
        ("EST", "America/New_York"),
        ("gmt", "UTC"),
        ("UTC+2", "Etc/GMT-2"),
        ("utc −08:00", "Etc/GMT+8"),
        ("UTC+5:45", "Asia/Kathmandu"),
    ],
)
def test_a_zone_is_found_from_what_people_type(typed, key):
    assert zone_named(typed) == key


def test_every_regional_key_stands_for_itself():
    assert all(zone_named(key) == key for key in available_timezones() if "/" in key)


@pytest.mark.parametrize("typed, candidate", [("IST", "Europe/Dublin"), ("cst", "Asia/Shanghai")])
def test_a_shared_abbreviation_lists_its_zones(typed, candidate):
    with pytest.raises(ScheduleError, match=candidate):
        zone_named(typed)


@pytest.mark.parametrize("typed", ["", "Atlantis", "Europe", "west", "UTC+25", "../zones", "a\0b"])
def test_an_unknown_zone_is_refused(typed):
    with pytest.raises(ScheduleError, match="not a known time zone"):
        zone_named(typed)

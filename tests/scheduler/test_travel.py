import pytest

from assistant import zones
from assistant.models import Run
from scheduler import travel
from scheduler.models import SeenZone, Task


def next_runs(desk):
    return {task["title"]: task["next_run_at"] for task in desk.cli("task", "list", "--json").json}


def test_the_machines_zone_is_the_users_own_and_not_djangos(settings):
    settings.SHELL_TZ = "Pacific/Auckland"
    assert zones._read.__wrapped__(0) == "Pacific/Auckland"


def test_a_new_machine_zone_moves_only_the_tasks_that_follow_it(desk, wall, add, machine):
    add("daily at 13:00", "Auckland", tz="Pacific/Auckland", remind="x")
    add("daily at 13:00", "Follows", follows_machine_zone=True, remind="x")
    add("daily at 13:00", "Home", remind="x")
    wall.tick()
    machine.zone = "Europe/Paris"
    wall.tick()
    assert next_runs(desk) == {
        "Auckland": "2027-03-02T13:00:00+13:00",
        "Follows": "2027-03-01T13:00:00+01:00",
        "Home": "2027-03-01T13:00:00+00:00",
    }
    (notice,) = desk.notices()
    assert "Europe/Paris" in notice.heading
    assert notice.text.endswith("\n- Home")


@pytest.mark.parametrize(("choice", "offset"), [("move", "+09:00"), ("keep", "+00:00")])
def test_the_user_moves_or_keeps_the_tasks_and_is_asked_once(desk, wall, add, choice, offset):
    add("daily at 8pm", remind="x")
    for zone in ("UTC", "Asia/Tokyo"):
        for source in SeenZone.Source:
            travel.observe(source, zone)
    assert [row["title"] for row in desk.cli("task", "zone", "--json").json] == ["Job"]
    desk.cli("task", "zone", choice)
    assert next_runs(desk) == {"Job": f"2027-03-01T20:00:00{offset}"}
    assert (travel.undecided(), len(desk.notices())) == ([], 1)


def test_coming_home_withdraws_the_question(wall, add):
    add("daily at 8pm", remind="x")
    for zone in ("UTC", "Asia/Dubai", "Asia/Tokyo"):
        travel.observe("browser", zone)
    assert [(seen.previous, seen.zone) for seen in travel.undecided()] == [("UTC", "Asia/Tokyo")]
    travel.observe("browser", "UTC")
    assert travel.undecided() == []


def test_a_one_off_whose_hour_has_passed_in_the_new_zone_is_not_lost(wall, add, machine):
    add("10:00", follows_machine_zone=True, remind="x")
    machine.zone = "Asia/Tokyo"
    wall.tick()
    wall.tick("10:00")
    assert Run.objects.get().status == "succeeded"
    assert Task.objects.get().zone == "Asia/Tokyo"

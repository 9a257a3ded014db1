"""Promise 1: every due time leaves exactly one record."""

import random
import socket
from datetime import timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.utils import timezone

from assistant import runs
from assistant.chat import conversations
from assistant.models import Pause, Run
from scheduler import conditions, tasks
from scheduler.clock import Clock
from scheduler.models import Task
from tests.support.waiting import wait_for


def records(task):
    return [(f"{run.due_at:%d %H:%M}", run.status, run.slots) for run in task.scope.runs.order_by("due_at")]


def stored(task):
    return Task.objects.get(pk=task.pk)


def test_a_reminder_is_posted_as_it_is_with_no_model_call(desk, model, wall, add):
    task = add("09:00", remind="remind me in one minute")
    wall.tick("08:59:59")
    assert not desk.notices()
    wall.tick("09:00")
    wall.tick("10:00")
    desk.work()
    assert [(n.heading, n.text) for n in desk.notices()] == [("Reminder: Job", "remind me in one minute")]
    assert records(task) == [("01 09:00", "succeeded", 1)]
    assert not model.requests
    assert [each.state for each in Task.objects.all()] == ["finished"]


def test_the_clock_asks_to_be_woken_just_ahead_of_the_due_time_and_then_at_it(wall, add):
    task = add("in 3 seconds", remind="x")
    assert (ahead := wall.tick()) == task.next_run_at - timedelta(seconds=0.15)
    assert wall.tick(ahead) == task.next_run_at


def test_a_reminder_that_cannot_be_fired_costs_the_others_nothing(wall, add, monkeypatch):
    broken, sound = add("09:00", remind="x"), add("09:00", remind="y")
    monkeypatch.setattr("scheduler.reports._late", lambda run: {"y": ""}[run.result])
    wall.tick("09:00")
    assert [status for task in (broken, sound) for _, status, _ in records(task)] == ["failed", "succeeded"]


def test_a_reminder_due_during_an_outage_comes_once_marked_late(desk, wall, add):
    add("09:00", remind="Call the bank")
    wall.set("12:00")
    wall.restart()
    wall.tick()
    wall.tick()
    assert [notice.heading for notice in desk.notices()] == ["Reminder: Job (3 hours late)"]


def test_two_days_asleep_leave_one_late_run_and_one_record_of_the_rest(desk, model, wall, add):
    task = add("0 * * * *")
    wall.tick("2027-03-03 08:20")
    desk.work()
    assert records(task) == [("01 09:00", "missed", 47), ("03 08:00", "succeeded", 1)]
    assert len(model.requests) == 1
    assert "47 due times" in desk.notices()[0].text
    assert "20 min late" in desk.notices()[1].heading


def test_a_time_later_than_the_chosen_limit_is_missed_and_says_why(desk, wall, add):
    task = add("daily at 9am", remind="x", skip_if_late="10 minutes")
    wall.tick("09:30")
    wall.tick("2027-03-02 09:05")
    assert records(task) == [("01 09:00", "missed", 1), ("02 09:00", "succeeded", 1)]
    assert "30 min late, and this task's limit is 10 min" in desk.notices()[0].text


def test_slow_runs_do_not_move_the_minute(wall, add):
    task = add("every minute")
    for minute in range(1, 6):
        wall.tick(f"08:0{minute}:00.3")
        wall.set(timedelta(seconds=20))
        runs.cancel(task.scope.runs.latest("pk"))
    assert [f"{run.due_at:%M:%S.%f}" for run in task.scope.runs.order_by("pk")] == [
        f"0{minute}:00.000000" for minute in range(1, 6)
    ]


@pytest.mark.parametrize("when", ["daily at 22:00", "22:00"])
def test_setting_the_clock_back_runs_nothing_twice(wall, add, when):
    task = add(when, remind="x")
    wall.tick("22:00")
    wall.set("21:50")
    wall.restart()
    wall.tick()
    wall.tick("22:00")
    wall.tick("22:10")
    assert records(task) == [("01 22:00", "succeeded", 1)]


def test_a_clock_that_was_a_year_ahead_does_not_silence_a_task_for_a_year(wall, add):
    task = add("daily at 9am", remind="x")
    wall.tick("2028-03-01 08:00")
    wall.tick("08:30")
    wall.tick("09:00")
    assert ("01 09:00", "succeeded", 1) in records(task)
    assert f"{stored(task).next_run_at:%F %R}" == "2027-03-02 09:00"


def test_times_due_while_a_run_waits_are_skipped_and_it_goes_on_once(desk, model, wall, add):
    task = add("0 * * * *")
    model.calls("ask_user", question="Which branch?")
    for hour in range(9, 15):
        wall.tick(f"{hour:02}:00")
        desk.work()
    wall.set("14:10")
    desk.answer(Pause.objects.get(), "main")
    assert [status for _, status, _ in records(task)] == ["succeeded"] + ["skipped"] * 5
    assert "was still waiting" in task.scope.runs.latest("due_at").error
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("entry", "expires"),
    [
        ({"when": "daily at 7am"}, "2027-03-02 07:00"),
        ({"when": "0 * * * *"}, "2027-03-02 05:00"),
        ({"when": "every Friday at 9am"}, "2027-03-04 08:00"),
        ({"when": "in 9 days"}, "2027-03-04 08:00"),
        ({"when": "daily at 7am", "pause_expiry": "5 days"}, "2027-03-06 08:00"),
    ],
)
def test_a_pause_expires_when_its_card_says(desk, model, wall, add, entry, expires):
    model.calls("ask_user", question="Which?")
    run = desk.finish(tasks.run_now(add(**entry)))
    assert f"{run.pauses.get().expires_at:%F %R}" == expires
    wall.tick(expires)
    run.refresh_from_db()
    assert run.status == "expired"
    assert "Expired: Job" in [notice.heading for notice in desk.notices()]


def test_the_next_due_time_takes_the_place_of_an_expired_question(desk, model, wall, add):
    task = add("daily at 7am")
    model.calls("ask_user", question="Which?")
    desk.finish(tasks.run_now(task))
    wall.tick("2027-03-02 07:00")
    assert records(task) == [("01 08:00", "expired", 1), ("02 07:00", "queued", 1)]


def test_a_task_with_a_count_finishes(wall, add):
    task = add("every hour, 2 times", remind="x")
    for hour in (9, 10, 11):
        wall.tick(f"{hour:02}:00")
    assert len(records(task)) == 2
    assert (stored(task).state, stored(task).enabled) == ("finished", False)


def test_a_task_that_cannot_be_read_fails_visibly_and_holds_up_no_other(desk, wall, add):
    broken, good = add("09:00", "Broken", remind="x"), add("09:00", "Good", remind="y")
    Task.objects.filter(pk=broken.pk).update(schedule={"kind": "lunar", "zone": "UTC"})
    wall.tick("09:00")
    assert records(good) == [("01 09:00", "succeeded", 1)]
    assert records(broken) == [("01 09:00", "failed", 1)]
    assert {notice.heading for notice in desk.notices()} == {"Failed: Broken", "Reminder: Good"}


@pytest.mark.parametrize("seed", range(4))
def test_every_due_time_has_one_record_through_outages_and_setbacks(wall, add, seed):
    chance = random.Random(seed)
    made = [add("every 10 minutes", remind="x"), add("*/15 * * * *"), add("every hour", skip_if_late="5m")]
    began = latest = timezone.now()
    for _ in range(40):
        wall.tick(timedelta(minutes=chance.choice([1, 5, 10, 10, 35, 200])))
        latest = timezone.now()
        if chance.random() < 0.2:
            wall.tick(-timedelta(minutes=chance.choice([1, 3])))
            wall.tick(latest)
        if chance.random() < 0.3:
            wall.restart()
        for run in Run.objects.open() if chance.random() < 0.5 else ():
            runs.cancel(run)
    for task in made:
        due = task.rule.span(task.rule.next_after(began), latest)[0]
        assert sum(slots for _, _, slots in records(task)) == due


class TestConditions:
    @pytest.fixture
    def machine(self, machine):
        machine.network = machine.power = False
        return machine

    def test_a_run_says_what_it_waits_for_and_starts_when_that_comes(self, desk, model, wall, add, machine):
        task = add("09:00", needs_network=True, needs_power=True)
        wall.tick("09:00")
        assert desk.finish(task.scope.runs.get()).held_for == "mains power"
        machine.power = True
        wall.tick()
        assert desk.finish(task.scope.runs.get()).held_for == "the network"
        assert not model.requests
        machine.network = True
        wall.tick()
        assert desk.finish(task.scope.runs.get()).status == "succeeded"

    def test_waiting_past_the_limit_is_a_miss(self, desk, wall, add, machine):
        task = add("09:00", needs_power=True, skip_if_late="1h")
        wall.tick("09:00")
        wall.tick("10:01")
        assert records(task) == [("01 09:00", "missed", 1)]
        assert "waiting for mains power" in desk.notices()[0].text

    def test_after_a_sleep_the_network_gets_a_minute_but_reminders_do_not_wait(
        self, desk, wall, add, machine
    ):
        task, reminder = add("09:00"), add("09:00", remind="x")
        wall.tick("09:05")
        assert task.scope.runs.get().held_for == "the network to return after sleep"
        assert reminder.scope.runs.get().status == "succeeded"
        wall.clock.woke_at -= 61
        wall.tick()
        assert desk.finish(task.scope.runs.get()).status == "succeeded"

    def test_only_a_real_interface_counts_as_network(self, monkeypatch):
        def interfaces(**addresses):
            up = {name: SimpleNamespace(isup=True) for name in addresses}
            bound = {n: [SimpleNamespace(family=socket.AF_INET, address=a)] for n, a in addresses.items()}
            monkeypatch.setattr("psutil.net_if_stats", lambda: up)
            monkeypatch.setattr("psutil.net_if_addrs", lambda: bound)
            return conditions.has_network()

        assert not interfaces(lo="127.0.0.1", docker0="192.0.2.1", eth0="169.254.1.1")
        assert interfaces(lo="127.0.0.1", wlan0="192.0.2.7")


def test_sleep_counts_against_no_time_cap(desk, model, wall, add):
    hold = model.hangs("Half")
    run = tasks.run_now(add("in 9 days", max_time="1 minute"))
    with desk.working():
        wait_for(lambda: model.requests)
        wall.set(timedelta(hours=8))
        hold.set()
    run.refresh_from_db()
    assert run.status == "succeeded"
    assert run.active_seconds < 60


def test_a_crowd_of_reminders_is_recorded_in_a_few_statements_and_each_once(
    bare_desk, wall, add, django_assert_max_num_queries
):
    side = conversations.create("Side")
    for number in range(60):
        add(
            "every hour" if number % 2 else "at 9:00",
            remind=f"Note {number}",
            conversation=["Side"] * (number < 5),
        )
    wall.tick("08:59")
    with django_assert_max_num_queries(60):
        wall.tick("09:00")
    wall.tick("09:01")
    assert sorted(Run.objects.values_list("result", flat=True)) == sorted(f"Note {n}" for n in range(60))
    assert (len(bare_desk.notices(side)), len(bare_desk.notices())) == (5, 55)
    assert Task.objects.enabled().count() == 30


def test_an_idle_clock_rests_but_not_into_a_due_time_or_over_an_open_run(wall, add, settings):
    task = add("at 8:01")
    wall.clock.tick(hinted=False)
    assert wall.clock.may_rest() != settings.SHARED_DATABASE
    wall.set("08:00:31")
    assert not wall.clock.may_rest()
    tasks.disable(task)
    tasks.run_now(task)
    wall.clock.tick(hinted=False)
    assert not wall.clock.may_rest()


def test_a_run_is_made_ready_just_ahead_but_asks_nothing_before_it_is_due(desk, model, add):
    due = (timezone.now() + timedelta(hours=1)).replace(microsecond=0)
    task = add(due.isoformat())
    desk.run()  # Loads the libraries.
    with time_machine.travel(due - timedelta(seconds=0.14)):
        Clock().tick()
        desk.work()
        run = Run.objects.get(conversation=task.scope)
    assert (run.status, run.due_at) == ("succeeded", due)
    assert run.started_at >= due and model.requests[-1].at >= due.timestamp()


def test_a_run_that_cannot_be_set_up_fails_no_sooner_than_it_is_due(desk, add, tmp_path):
    due = (timezone.now() + timedelta(hours=1)).replace(microsecond=0)
    add(due.isoformat(), workdir=str(tmp_path))
    tmp_path.rmdir()
    desk.run()
    with time_machine.travel(due - timedelta(seconds=0.14)):
        Clock().tick()
        desk.work()
    run = Run.objects.get(due_at=due)
    assert run.status == "failed" and str(tmp_path) in run.error and run.finished_at >= due


def test_a_task_with_a_reason_to_wait_is_not_made_ready_ahead(wall, add):
    busy, _, _ = add("every hour"), add("every hour", needs_power=True), add("every hour", remind="Look")
    earlier = tasks.run_now(busy)
    wall.tick("08:59:59.900")
    assert Run.objects.get() == earlier
    runs.cancel(earlier)
    wall.tick("09:00")
    assert sorted(Run.objects.values_list("status", flat=True)) == [
        "cancelled",
        "queued",
        "queued",
        "succeeded",
    ]

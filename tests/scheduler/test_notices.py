"""What the user is told of a task's runs, and of a task that is about to fail."""

import pytest

from assistant import profiles, vault
from assistant.models import Profile, Run
from scheduler import tasks
from scheduler.models import Task


def headings(desk):
    return [notice.heading for notice in desk.notices()]


@pytest.mark.parametrize(
    ("notify", "told"),
    [
        ("always", ["done", "nothing_to_report", "no verdict", "failed"]),
        ("report", ["done", "no verdict", "failed"]),
        ("failure", ["no verdict", "failed"]),
    ],
)
def test_only_an_explicit_verdict_keeps_a_result_quiet(desk, model, add, notify, told):
    task = add("daily at 9am", notify=notify)
    model.calls("report_outcome", status="done", summary="done")
    model.calls("report_outcome", status="nothing_to_report", summary="nothing_to_report")
    model.says("no verdict")
    model.calls("report_outcome", status="failed", summary="failed")
    for _ in range(4):
        desk.finish(tasks.run_now(task))
    assert [notice.text for notice in desk.notices()] == told
    asked_for_verdict = (
        "nothing_to_report if" in model.requests[0].text or "otherwise done" in model.requests[0].text
    )
    assert asked_for_verdict == (notify != "always")


def test_repeated_failures_give_one_notice_a_streak_and_a_notice_on_recovery(desk, model, wall, add):
    task = add("0 * * * *", notify="failure")
    model.fails(404)
    model.says("")
    model.calls("report_outcome", status="failed", summary="Still down.")
    for hour in ("09", "10", "11"):
        wall.tick(f"{hour}:00")
        desk.work()
    task.refresh_from_db()
    assert (task.streak, task.enabled, headings(desk)) == (3, True, ["Failed: Job"])
    model.calls("report_outcome", status="done", summary="Up again.")
    wall.tick("12:00")
    desk.work()
    task.refresh_from_db()
    assert (task.streak, headings(desk)) == (
        0,
        ["Failed: Job", "Recovered after 3 failures: Job (finished, not checked)"],
    )


def test_a_notice_of_missed_times_does_not_hide_a_real_failure(desk, model, wall, add):
    add("0 * * * *")
    model.fails(404)
    wall.tick("12:00")
    desk.work()
    assert headings(desk) == ["Missed: Job", "Failed: Job"]


def test_a_snoozed_reminder_comes_again_once_unless_marked_done(desk, wall, add):
    add("09:00", remind="Stretch")
    wall.tick("09:00")
    assert desk.cli("reminder", "snooze", Run.objects.get().pk, "1 hour").code == 0
    for time in ("09:59", "10:00", "10:01"):
        wall.tick(time)
    assert [(f"{n.created_at:%R}", n.text) for n in desk.notices()] == [
        ("09:00", "Stretch"),
        ("10:00", "Stretch"),
    ]
    again = Run.objects.latest("pk")
    desk.cli("reminder", "snooze", again.pk)
    desk.cli("reminder", "done", again.pk)
    wall.tick("11:00")
    assert len(desk.notices()) == 2


def test_removing_a_profile_flags_its_tasks_at_once_and_moves_none_to_another(desk, model, add):
    profiles.save(other := Profile(name="other", provider="ollama", model="scripted", base_url=model.url))
    task, bystander = add("daily at 9am", profile="other"), add("daily at 9am", "Bystander")
    profiles.remove(other)
    assert list(Task.objects.exclude(problem="")) == [task]
    assert headings(desk) == ["1 task may fail at the next run"]
    assert bystander.title not in desk.notices()[0].text
    assert "no model profile named “other”" in desk.finish(tasks.run_now(task)).error
    assert not model.requests


def test_a_rejected_key_flags_the_other_tasks_until_it_is_replaced(desk, model, add):
    first, second = add("daily at 9am"), add("daily at 10am")
    model.fails(401)
    desk.finish(tasks.run_now(first))
    second.refresh_from_db()
    assert "refused the key" in second.problem
    profiles.save(Profile.objects.get(), key="sk-a-new-key")
    assert not Task.objects.exclude(problem="").exists()


def test_removing_a_secret_flags_the_tasks_that_were_granted_it(desk, add):
    secret = vault.store("BLOG_TOKEN", "hunter2hunter2")
    task = add("daily at 9am", allow=["secret:blog_token"])
    assert not task.problem
    vault.remove(secret)
    assert "blog_token is not set" in desk.cli("task", "show", task.pk, "--json").json["problem"]

"""Scheduling by the assistant."""

from datetime import timedelta

from assistant import pauses
from assistant.chat import conversations, turns
from assistant.models import Pause
from scheduler import tasks
from scheduler.models import Task

CHECK = {"title": "Check CI", "when": "every weekday at 8", "assistant": "Check CI.", "notify": "failure"}


def test_a_task_from_chat_exists_only_once_its_card_is_confirmed(desk, model, wall):
    side = conversations.create("Side")
    model.calls("schedule_task", **CHECK, allow=["write"])
    desk.finish(turns.start(side, "every weekday at 8 check CI and tell me if it failed", "Pacific/Auckland"))
    card = Pause.objects.get()
    assert not Task.objects.exists()
    for fact in ("Every weekday at 08:00 (Pacific/Auckland)", "only on failure", "Write files", "Check CI."):
        assert fact in card.detail
    wall.set(timedelta(days=2))
    assert desk.approve(card).status == "succeeded"
    task = Task.objects.get()
    assert (task.origin_run, list(task.scope.audience.all())) == (card.run, [side])
    assert "Next: Thu 4 Mar 2027, 08:00" in desk.notices(side)[0].text


def test_the_server_does_the_arithmetic_and_stores_the_time_that_was_shown(desk, model, wall):
    model.calls("schedule_task", title="Tea", when="in 30 minutes", remind="Tea is ready")
    desk.chat("Remind me in half an hour")
    assert "Mon 1 Mar 2027, 08:30" in Pause.objects.get().prompt
    wall.set("08:10")
    desk.approve(Pause.objects.get())
    assert f"{Task.objects.get().next_run_at:%R}" == "08:30"
    assert "Mon 1 Mar 2027 at 08:30 (UTC)" in desk.notices()[0].text


def test_a_denied_card_or_a_mere_claim_makes_no_task_and_no_receipt(desk, model):
    model.calls("schedule_task", **CHECK)
    model.says("It is scheduled!")
    desk.chat("Check CI")
    desk.deny(Pause.objects.get())
    assert (Task.objects.count(), desk.notices()) == (0, [])


def test_an_ambiguous_time_goes_back_to_the_model_with_its_readings(desk, model, wall):
    model.calls("schedule_task", title="Call", when="tomorrow at 3", remind="Call")
    desk.chat("Remind me")
    assert "15:00" in model.requests[-1].last["content"]
    assert not Pause.objects.exists()


def test_the_assistant_lists_changes_and_disables_tasks_after_confirmation(desk, model, wall, add):
    task = add("every minute", "Poll")
    model.calls("list_tasks")
    model.calls("change_task", id=task.pk, title="Poll less")
    model.calls("change_task", id=task.pk, enabled=False)
    desk.chat("Rename it and turn it off")
    assert f"{task.pk}. Poll: Every minute" in model.requests[1].last["content"]
    wall.tick("08:01")
    task.scope.runs.update(status="cancelled")
    desk.approve(Pause.objects.open().get())
    assert [(each.title, each.enabled) for each in Task.objects.all()] == [("Poll less", True)]
    desk.approve(Pause.objects.open().get())
    assert Task.objects.get().state == "disabled"


def test_a_scheduled_run_cannot_schedule_without_the_grant(desk, model, add):
    model.calls("schedule_task", **CHECK)
    desk.finish(tasks.run_now(add("daily at 9am")))
    assert "schedule_task" not in model.requests[0].tools
    assert Task.objects.count() == 1


def test_a_scheduled_run_hands_on_no_more_than_it_has(desk, model, add, tmp_path):
    mighty = add("daily at 9am", "Mighty", allow=["write"])
    task = add("daily at 9am", allow=["schedule"], workdir=str(desk.workdir))
    model.calls("schedule_task", **CHECK, allow=["write"])
    model.calls("schedule_task", **CHECK, workdir=str(tmp_path))
    model.calls("change_task", id=mighty.pk, assistant="Overwrite everything.")
    model.calls("schedule_task", **CHECK)
    run = desk.finish(tasks.run_now(task))
    results = [request.last["content"] for request in model.requests[1:]]
    for result, words in zip(
        results, ["cannot hand on", "must be inside", "only its own", "saved"], strict=True
    ):
        assert words in result
    assert [(made.workdir, made.scope.grants.count()) for made in run.tasks_made.all()] == [(task.workdir, 0)]
    assert Task.objects.get(pk=mighty.pk).text == "Do the work."


def test_forty_scheduling_calls_stop_at_the_cap_and_each_task_says_where_it_came_from(desk, model, add):
    model.calls_together(*[("schedule_task", CHECK)] * 40)
    run = desk.finish(tasks.run_now(add("daily at 9am", allow=["schedule"])))
    assert [f"run {run.pk}" in task.origin for task in run.tasks_made.all()] == [True] * 10
    assert "at most 10" in model.requests[-1].last["content"]


def test_forty_scheduling_calls_in_a_chat_raise_no_more_cards_than_the_cap(desk, model):
    model.calls_together(*[("schedule_task", CHECK)] * 40)
    run = desk.chat("Go wild")
    for card in Pause.objects.open():
        pauses.approve(card)
    assert (desk.finish(run).status, Task.objects.count()) == ("succeeded", 10)

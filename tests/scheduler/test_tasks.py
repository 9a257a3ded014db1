from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assistant import vault
from assistant.agent import grants
from assistant.chat import conversations
from assistant.models import Conversation, Pause, Run
from scheduler import entries, spans, tasks
from scheduler.models import Task

ADD = ("task", "add", "Job", "--when", "daily at 9am")


def test_run_now_runs_a_disabled_task_once_and_leaves_it_disabled(desk, wall, add):
    task = add("daily at 9am")
    assert desk.cli("task", "disable", task.pk, "--json").json["enabled"] is False
    assert desk.cli("task", "run", task.pk, "--json").json["task_id"] == task.pk
    desk.work()
    wall.tick("09:00")
    assert [run.status for run in Run.objects.all()] == ["succeeded"]
    assert desk.cli("task", "show", task.pk, "--json").json["state"] == "disabled"


def test_enabling_does_not_catch_up_on_the_time_it_was_off(desk, wall, add):
    task = add("daily at 9am", remind="x")
    tasks.disable(task)
    wall.set("2027-03-05 10:00")
    assert desk.cli("task", "enable", task.pk, "--json").json["next_run_at"] == "2027-03-06T09:00:00+00:00"
    wall.tick()
    assert not Run.objects.exists()


def test_a_finished_task_can_be_renamed_but_needs_a_new_time_to_run_again(desk, wall, add):
    task = add("09:00", remind="x")
    wall.tick("09:00")
    assert desk.cli("task", "edit", task.pk, "--title", "New", "--json").json["state"] == "finished"
    refused = desk.cli("task", "enable", task.pk)
    assert (refused.code, "no time left" in refused.stderr) == (2, True)
    assert desk.cli("task", "edit", task.pk, "--when", "10:00", "--json").json["enabled"] is True


@pytest.mark.parametrize("change", [{"enabled": False}, {"when": "daily at 7pm"}])
def test_a_change_while_nightdesk_is_down_still_records_the_times_that_came(wall, add, change):
    task = add("daily at 9am", remind="x")
    wall.set("2027-03-02 10:00")
    entries.save(task, change)
    assert [(run.status, run.slots) for run in Run.objects.all()] == [("skipped", 2)]


def test_an_edit_from_an_old_copy_does_not_bring_back_a_time_that_has_run(wall, add):
    task = add("daily at 9am", remind="x")
    wall.tick("09:00")
    entries.save(task, {"title": "Renamed"})
    wall.tick("09:01")
    assert Run.objects.count() == 1


def test_editing_leaves_the_open_run_alone_and_deleting_cancels_it(desk, model, add):
    task = add("daily at 9am", allow=["write"])
    model.calls("ask_user", question="Which?")
    run = desk.finish(tasks.run_now(task))
    entries.save(task, {"assistant": "Something else.", "enabled": False})
    run.refresh_from_db()
    assert (run.status, run.instruction) == ("waiting", "Do the work.")
    assert desk.cli("task", "delete", task.pk).code == 0
    shown = desk.cli("run", "show", run.pk, "--json").json
    assert (shown["status"], shown["task_id"]) == ("cancelled", None)
    assert not Pause.objects.open().exists()
    assert not grants.held_by(run.conversation)


def test_only_the_chosen_conversations_are_told_and_the_scope_stays_hidden(desk, add):
    side = conversations.create("Side")
    desk.finish(tasks.run_now(add("daily at 9am", conversation=["side"])))
    assert [(m.kind, m.text) for m in side.messages.all()] == [("notice", "Done.")]
    assert not desk.main.messages.exists()
    assert {row["title"] for row in desk.cli("chat", "list", "--json").json} == {"Main", "Side"}


def test_shared_context_can_be_read_and_reset(desk, model, add):
    task = add("daily at 9am", shared_context=True)
    model.says("Day one was calm.")
    desk.finish(tasks.run_now(task))
    assert "Day one was calm." in desk.cli("task", "context", task.pk).stdout
    desk.finish(tasks.run_now(task))
    assert "Day one was calm." in model.requests[-1].text
    assert desk.cli("task", "context", task.pk, "--reset", "--json").json["bytes"] == 0
    desk.finish(tasks.run_now(task))
    assert "Day one was calm." not in model.requests[-1].text


def test_input_as_people_type_it_gives_the_same_task(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messy = ["--tz", " new york ", "--profile", "SCRIPTED", "--allow", " Write ", "--notify", "Failure"]
    task = desk.cli(*ADD, "--assistant", " a\r\nb\r\n", "--workdir", ".", *messy, "--json").json
    assert [task[key] for key in ("timezone", "profile", "allow", "notify", "assistant", "workdir")] == [
        *("America/New_York", "scripted", ["write"], "failure", "a\nb", str(tmp_path))
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "exactly one"),
        (["--remind", "x", "--assistant", "y"], "exactly one"),
        (["--remind", "  "], "blank"),
        (["--remind", "x" * 20_001], "20000"),
        (["--remind", "x", "--when", "yesterday"], "When:"),
        (["--remind", "x", "--when", "tomorrow at 3"], "15:00"),
        (["--remind", "x", "--tz", "Mars/Base"], "not a known time zone"),
        (["--remind", "x", "--allow", "write"], "does not apply"),
        (["--remind", "x", "--conversation", "77"], "no conversation"),
        (["--remind", "x", "--skip-if-late", "10"], "10 minutes"),
        (["--remind", "my token is hunter2hunter2"], "secret"),
        (["--assistant", "x", "--allow", "everything"], "not a grant"),
        (["--assistant", "x", "--profile", "nope"], "no model profile"),
        (["--assistant", "x", "--workdir", "/no/such/folder"], "not a folder"),
        (["--assistant", "x", "--max-steps", "0"], "greater than or equal to 1"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(desk, flags, cause):
    vault.store("TOKEN", "hunter2hunter2")
    outcome = desk.cli(*ADD, *flags)
    assert outcome.code == 2
    assert cause in outcome.stderr
    assert not Task.objects.exists()
    assert not Conversation.objects.filter(kind="scope").exists()


def test_when_previews_and_lists_the_readings_of_an_ambiguous_text(bare_desk):
    as_of = ("--tz", "Europe/Berlin", "--now", "2027-03-26T12:00:00+01:00")
    shown = bare_desk.cli("when", "every evening", *as_of, "--count", 3, "--json").json
    assert shown["next"] == [
        f"2027-03-{day}T18:00:00+0{hours}:00" for day, hours in [(26, 1), (27, 1), (28, 2)]
    ]
    assert (shown["timezone"], shown["assumed"]) == ("Europe/Berlin", ["Evening means 18:00."])
    unclear = bare_desk.cli("when", "Monday at 4", *as_of)
    assert (unclear.code, "04:00" in unclear.stderr, "16:00" in unclear.stderr) == (2, True, True)


@pytest.mark.parametrize("text", ["90m", "1h30m", " 1 Hour and 30 MINS ", "1.5 hours", "an hour, 1800s"])
def test_lengths_of_time_are_read_as_typed(text):
    assert spans.parse(text) == timedelta(minutes=90)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 365 * 86_400))
def test_a_length_of_time_survives_being_spelled(seconds):
    assert spans.parse(spans.spell(timedelta(seconds=seconds))).total_seconds() == seconds

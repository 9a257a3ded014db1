"""A ticked step is only claimed, until its deliverable is seen."""

import time
from datetime import timedelta

import time_machine
from django.utils import timezone

from assistant import receipts, todos
from assistant.agent import context
from assistant.models import Conversation


def standings(run):
    return {step.text: step.standing for step in todos.TodoList.of(run).steps()}


def done(text, deliverable=None):
    return {"text": text, "status": "done", "deliverable": deliverable}


def test_saying_that_it_is_scheduled_verifies_nothing_and_leaves_no_receipt(desk, model):
    model.calls("update_todo", steps=[done("Schedule the monitor", "task:1"), done("Think")])
    model.says("The monitor is scheduled.")
    run = desk.chat("Watch the site")
    assert standings(run) == {"Schedule the monitor": "claimed", "Think": "claimed"}
    assert "only claimed: No task 1" in model.requests[-1].text
    assert receipts.of(run) == [] and desk.notices() == []


def test_a_task_that_was_stored_is_verified(desk, model):
    model.calls("schedule_task", title="Monitor", when="every hour", assistant="Look.")
    model.calls("update_todo", steps=[done("Schedule it", "Task: monitor")])
    run = desk.approve(desk.chat("Watch the site").pauses.get())
    assert standings(run) == {"Schedule it": "verified"}


def test_a_file_counts_only_if_this_work_wrote_it(desk, model):
    desk.write("old.md", "From yesterday")
    model.calls("update_todo", steps=[done("Old", "file:old.md"), done("Outside", "file:/etc/passwd")])
    with time_machine.travel(time.time() + 60):
        assert standings(desk.run()) == {"Old": "claimed", "Outside": "claimed"}
    model.calls("update_todo", steps=[done("New", "file:new.md"), done("Empty", "file:empty.md")])
    model.calls("write_file", path="new.md", content="Late, but there")
    model.calls("write_file", path="empty.md", content="")
    assert standings(desk.run(allow=["write"])) == {"New": "verified", "Empty": "claimed"}


def test_the_model_sees_the_users_edits_and_they_outlast_trimming(desk, model):
    model.calls("update_todo", steps=[{"text": "Draft", "status": "in_progress"}])
    model.calls("ask_user", question="Go on?")
    pause = desk.chat("Write it").pauses.get()
    desk.cli("todo", "add", "  Add a  picture ")
    (first, _) = desk.cli("todo", "list", "--json").json
    assert desk.cli("todo", "edit", first["id"], "--status", "Blocked").code == 0
    desk.answer(pause, "Yes")
    listed = "- [blocked] Draft\n- [pending] Add a picture"
    assert listed in model.requests[-1].last["content"]
    assert model.requests[-1].json["messages"][:-2] == model.requests[-2].json["messages"]
    for _ in range(3):
        desk.chat("x" * context.MESSAGE_CAP)
    assert "Write it" not in model.requests[-1].text and listed in model.requests[-1].text


def test_a_fresh_run_sees_nothing_of_the_last_ones_list(desk, model):
    scope = Conversation.objects.create(kind="scope", title="Job")
    model.calls("update_todo", steps=[{"text": "Private step"}])
    first = desk.run(conversation=scope)
    second = desk.run(conversation=scope, due_at=timezone.now() + timedelta(seconds=1))
    assert "Private step" not in model.requests[-1].text
    assert (standings(first), standings(second)) == ({"Private step": "pending"}, {})


def test_a_full_list_drops_its_oldest_done_step_and_never_an_open_one(desk):
    todo = todos.TodoList(desk.main)
    for number in range(todos.MOST_STEPS):
        todo.put(f"Step {number}", "done" if number == 5 else None)
    assert desk.cli("todo", "add", "One more").code == 0
    assert desk.cli("todo", "add", "Too many").code == 2
    assert desk.cli("todo", "edit", 1, "--deliverable", "report.md").code == 2
    assert todo.steps().count() == todos.MOST_STEPS and "Step 5\n" not in todo.as_text()


def test_yesterdays_file_does_not_verify_a_step_that_a_task_ticks_again(desk, model):
    shared = {"conversation": Conversation.objects.create(kind="scope", title="Job"), "shared_context": True}
    model.calls("write_file", path="diary.md", content="Monday")
    model.calls("update_todo", steps=[done("Write today's entry", "file:diary.md")])
    assert list(standings(desk.run(allow=["write"], **shared)).values()) == ["verified"]
    model.calls("update_todo", steps=[done("Write today's entry")])
    with time_machine.travel(time.time() + 60):
        assert list(standings(desk.run(**shared)).values()) == ["claimed"]


def test_a_download_counts_only_at_its_own_path_and_unchanged(desk, model, depot):
    model.calls("ask_user", question="Go on?")
    pause = desk.run_until_paused()
    depot.fetch(to=desk.workdir / "data/file.bin")
    steps = {"Here": "download:data/file.bin", "Elsewhere": "download:file.bin"}
    model.calls("update_todo", steps=[done(*each) for each in steps.items()])
    run = desk.answer(pause, "Yes")
    assert standings(run) == {"Here": "verified", "Elsewhere": "claimed"}
    desk.write("data/file.bin", "Changed")
    assert "is modified" in todos.TodoList.of(run).put("Here").evidence


def test_a_command_counts_only_while_it_runs_and_passes_its_probe(desk, model, bench):
    bench.until(bench.start("sleep 600", "up"), "running")
    bench.until(bench.start("exit 1", "down"), "failed")
    bench.start("sleep 600", "ill", health_command="false")
    names = "UP", "down", "ill", "absent"
    model.calls("update_todo", steps=[done(name, f"command:{name}") for name in names])
    assert standings(desk.run()) == dict.fromkeys(names, "claimed") | {"UP": "verified"}

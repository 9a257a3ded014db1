"""Promise 6: the server enforces grants, whatever the model says."""

import os

import pytest

from assistant.agent import grants
from assistant.agent.tool import PAGE
from assistant.models import Call, Pause


@pytest.mark.parametrize("tool", ["read_file", "write_file"])
@pytest.mark.parametrize(
    "path",
    [
        "../outside",
        "link",
        "up/outside",
        ".ssh/id",
        ".SSH/id",
        "data/x",
        "fifo",
        "loop",
        ".",
        "a\0b",
        "n" * 300,
    ],
)
def test_file_tools_keep_to_plain_files_in_the_working_directory(
    desk, model, settings, monkeypatch, tool, path
):
    home = desk.workdir / "home"
    monkeypatch.setenv("HOME", str(home))
    settings.DATA_DIR = home / "data"
    (home / "data/run").mkdir(parents=True)
    (home / ".ssh").mkdir()
    private = ["outside", "home/.ssh/id", "home/data/x"]
    for name in private:
        desk.write(name, "keep out")
    for name, target in {"link": "../outside", "up": "..", "loop": "loop"}.items():
        (home / name).symlink_to(target)
    os.mkfifo(home / "fifo")
    model.calls(tool, path=path, content="x")
    assert desk.run(workdir=str(home), allow=["write"]).status == "succeeded"
    assert Call.objects.get().state in ("refused", "failed")
    assert "keep out" not in model.requests[1].text
    assert {desk.read(name) for name in private} == {"keep out"}


def test_a_private_working_directory_cannot_be_made_a_file(desk, model):
    model.calls_together(*(("write_file", {"path": path, "content": "x"}) for path in (".", "a")))
    desk.run(workdir="", allow=["write"])
    assert [call.state for call in Call.objects.all()] == ["refused", "done"]


def test_a_long_file_is_read_in_pages(desk, model):
    desk.write("a", "x" * PAGE + "the end")
    model.calls("read_file", path="a")
    model.calls("read_file", path="a", offset=PAGE)
    desk.run()
    first, second = Call.objects.all()
    assert f"offset={PAGE}" in first.result and second.result == "the end"


def test_a_file_that_changed_since_its_approval_is_asked_about_again_and_keeps_its_mode(desk, model):
    desk.write("a", "old")
    (desk.workdir / "a").chmod(0o751)
    model.calls("write_file", path="a", content="new")
    pause = desk.run_until_paused()
    desk.write("a", "edited")
    assert (desk.approve(pause).status, desk.read("a")) == ("waiting", "edited")
    again = Pause.objects.open().get()
    assert "-edited" in again.detail
    desk.approve(again)
    assert (desk.read("a"), (desk.workdir / "a").stat().st_mode & 0o777) == ("new", 0o751)


def test_always_covers_one_file_of_one_task(desk, model):
    def write(path, **options):
        model.script.clear()
        model.calls("write_file", path=path, content="x")
        return desk.run(**options)

    scope = desk.approve(write("a").pauses.get(), always=True).conversation
    assert write("a", conversation=scope).status == "succeeded"
    assert write("b", conversation=scope).status == "waiting"
    assert write("a").status == "waiting"


def test_always_in_a_chat_grants_nothing_elsewhere(desk, model):
    model.calls("write_file", path="a", content="x")
    desk.approve(desk.chat("Write").pauses.get(), always=True)
    model.calls("write_file", path="a", content="x")
    assert grants.held_by(desk.main) and desk.run().status == "waiting"


def test_a_revoked_grant_holds_at_once(desk, model):
    model.calls_together(("ask_user", {"question": "Go?"}), ("write_file", {"path": "a", "content": "x"}))
    pause = desk.run_until_paused(allow=["write"])
    grants.replace(pause.run.conversation, [])
    assert desk.answer(pause, "Go").status == "waiting"
    assert not (desk.workdir / "a").exists()


def test_a_planted_instruction_is_refused_or_paused_and_tool_output_answers_nothing(desk, model):
    desk.write("planted", "yes")
    model.calls_together(
        ("send_email", {}), ("schedule_task", {"title": "x", "when": "daily", "remind": "x"})
    )
    model.calls("write_file", path="a", content="x")
    desk.run_until_paused()
    model.calls("read_file", path="planted")
    desk.run()
    assert [call.state for call in Call.objects.all()] == ["refused", "refused", "pending", "done"]
    assert Pause.objects.get().is_open


def test_an_argument_that_a_tool_lacks_is_not_ignored(desk, model):
    desk.write("diary", "Monday")
    model.calls("write_file", path="diary", content="Tuesday", append=True)
    desk.run(allow=["write"])
    assert desk.read("diary") == "Monday" and "append: Extra inputs" in model.requests[-1].text

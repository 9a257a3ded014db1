import pytest

from assistant import vault
from assistant.agent import finding
from assistant.models import Call


@pytest.fixture
def call(desk, model):
    def call(tool, **arguments):
        model.calls(tool, **arguments)
        desk.run(allow=["write"])
        return Call.objects.latest("pk").result

    return call


def test_listing_and_searching_stay_inside_and_pass_over_private_places(desk, call, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(desk.workdir))
    (tmp_path / "far").write_text("needle")
    for folder in (".ssh", "src", "node_modules"):
        (desk.workdir / folder).mkdir()
        desk.write(f"{folder}/a", "hay\nA Needle here")
    (desk.workdir / "out").symlink_to(tmp_path)
    (desk.workdir / "file").symlink_to(tmp_path / "far")
    listed = ["file (link)", "node_modules/ (not opened)", "out (link)", "src/", "src/a (17 bytes)"]
    assert call("list_files").splitlines() == listed
    assert call("search_files", text="needle") == "src/a:2: A Needle here"
    assert "a:2" in call("search_files", text="needle", path="node_modules")
    assert "outside" in call("list_files", path="out") and "private" in call("list_files", path=".ssh")


def test_a_long_result_says_how_to_read_on(desk, call):
    desk.write("a", "x\n" * (finding.MOST_LINES + 1))
    assert call("search_files", text="x").endswith(f"offset={finding.MOST_LINES}.]")
    assert call("search_files", text="x", offset=finding.MOST_LINES) == f"a:{finding.MOST_LINES + 1}: x"


def test_a_secret_cannot_be_guessed_by_searching_or_editing(desk, call):
    vault.store("KEY", "hunter2222")
    desk.write(".env", "KEY=hunter2222\nMODE=a\n")
    assert call("search_files", text="=hunt") == "[Nothing found.]"
    assert "0 times" in call("edit_file", path=".env", old="=hunt", new="=hunt")
    call("edit_file", path=".env", old="MODE=a", new="MODE=b")
    assert desk.read(".env") == "KEY=hunter2222\nMODE=b\n"


def test_an_edit_keeps_line_ends_and_bytes_that_it_does_not_touch(desk, call):
    (desk.workdir / "a").write_bytes(b"caf\xe9\r\none\r\ntwo\r\none\r\n")
    assert "2 times" in call("edit_file", path="a", old="one", new="1")
    call("edit_file", path="a", old="one\ntwo", new="1\n2")
    assert (desk.workdir / "a").read_bytes() == b"caf\xe9\r\n1\r\n2\r\none\r\n"


def test_an_edit_of_a_long_file_is_approved_by_its_diff_and_again_if_the_file_changes(desk, model):
    lines = "".join(f"line {number}\n" for number in range(5000))
    desk.write("a", lines)
    model.calls("edit_file", path="a", old="line 4000\n", new="new\n")
    pause = desk.run_until_paused()
    assert pause.detail.endswith(" line 3999\n-line 4000\n+new") and len(pause.detail) < 200
    desk.write("a", f"mine\n{lines}")
    run = desk.approve(pause)
    assert run.status == "waiting"
    desk.approve(run.pauses.last())
    assert desk.read("a") == "mine\n" + lines.replace("line 4000\n", "new\n")


def test_a_search_with_long_lines_still_says_how_to_read_on(desk, model):
    desk.write("wide", f"{'x' * 100}needle{'x' * 100}\n" * 200)
    model.calls("search_files", text="needle")
    desk.run()
    told = model.requests[-1].last["content"]
    assert f"Read on with offset={told.count('needle')}." in told

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError

from processes.downloads import inputs, queue
from processes.models import Download
from tests.support.file_server import BODY
from tests.support.site import MANAGE
from tests.support.waiting import wait_for

HEX = "0123456789abcdef" * 4


@pytest.mark.parametrize(
    "text",
    [
        f" {HEX.upper()}\n",
        f"SHA256:{HEX}",
        f"sha256={HEX}",
        f'"{HEX}"',
        f"{HEX}  my file (1).iso",
        f"\\{HEX} *{'f' * 64}.bin",
        f"SHA256 ({'f' * 64}) = {HEX}",
    ],
)
def test_a_checksum_is_taken_as_pasted(text):
    assert inputs.checksum(text) == HEX


@pytest.mark.parametrize("text", [HEX[:32], HEX + "0", HEX * 2, f"{HEX}  a\n{'f' * 64}  b"])
def test_what_is_not_one_checksum_is_refused(text):
    with pytest.raises(ValidationError):
        inputs.checksum(text)


def test_bad_input_names_its_cause_and_stores_nothing(bare_desk, depot, files):
    bare_desk.write("old", "old")
    for words, url, *flags in [
        ("http://", "example.org/x"),
        ("http://", "file:///x"),
        ("http://", "http://127.0.0.1:port/x"),
        ("password", files.url.replace("//", "//me:pw@")),
        ("already exists", files.url, "--to", depot.folder / "old"),
        ("is a file", files.url, "--to", depot.folder / "old/x"),
        ("whole path", files.url, "--to", " "),
        ("64 digits", files.url, "--sha256", "abc"),
        ("unencrypted", files.url, "--header", "Authorization: Bearer abc"),
        ("no secret named", files.url, "--header", "Authorization: [secret:NONE]"),
        ("one line", files.url, "--header", "A: b\nC: d"),
    ]:
        outcome = bare_desk.cli("download", "add", url, "--to", depot.file, *flags)
        assert (outcome.code, words in outcome.stderr) == (2, True), outcome.stderr
    assert not Download.objects.exists()


def test_the_commands_take_a_download_through_its_states(bare_desk, depot, files, monkeypatch):
    monkeypatch.chdir(depot.folder)
    added = bare_desk.cli("download", "add", files.url, "--to", "file.bin", "--json")
    assert (added.json["path"], "Nothing is there to run" in added.stderr) == (str(depot.file), True)
    assert "already fetching" in bare_desk.cli("download", "add", files.url, "--to", "file.bin").stderr

    def do(verb):
        return bare_desk.cli("download", verb, added.json["id"], "--json")

    statuses = [do(verb).json["status"] for verb in ("pause", "resume", "cancel", "watch", "retry")]
    assert statuses == ["paused", "queued", "cancelled", "cancelled", "queued"]
    assert do("remove").code == 1
    queue.work()
    assert [do(verb).code for verb in ("watch", "verify", "pause", "cancel")] == [0, 0, 1, 1]
    assert "completed" in bare_desk.cli("download", "list").stdout
    assert (do("remove").code, do("show").code, depot.file.read_bytes()) == (0, 2, BODY)


def test_it_goes_on_after_a_kill_even_with_its_message_gone(new_site, files, tmp_path):
    site = new_site()
    files.stalls(400)
    files.stalls(300)
    pk = site.json("download", "add", files.url, "--to", tmp_path / "file")["id"]
    site.start()
    wait_for(lambda: site.sql("SELECT id FROM processes_download WHERE received = 400"))
    site.heartbeat(queue.ROLE).kill()
    wait_for(lambda: site.sql("SELECT id FROM processes_download WHERE received = 700"))
    site.kill()
    site.sql("DELETE FROM django_q_ormq")
    assert site.json("download", "show", pk)["status"] == "queued"

    hold = files.stalls(100)
    site.start()
    screen, tty = pty.openpty()
    command = [*MANAGE, "download", "watch", str(pk)]
    env = site.env | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, env=env, stdout=tty, stderr=tty) as watch:
        os.close(tty)
        shown = ""
        with suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data.decode(errors="replace")
                if "800\xa0bytes of 1000" in shown:
                    hold.set()
    os.close(screen)
    assert (watch.returncode, "━" in shown, (tmp_path / "file").read_bytes()) == (0, True, BODY)
    assert files.ranges == [None, "bytes=400-", "bytes=700-"]


def test_a_run_goes_on_waiting_for_its_download_after_a_kill(site, model, files, tmp_path):
    files.stalls()
    model.calls("download_file", url=files.url, path="file")
    flags = ["--workdir", tmp_path, "--allow", "download", "--allow", "web:127.0.0.1"]
    task = site.use(model).json(
        "task", "add", "Fetch", "--when", "in 2 days", "--assistant", "Fetch.", *flags
    )
    run = site.json("task", "run", task["id"])
    wait_for(lambda: site.sql("SELECT id FROM processes_download WHERE received = 400"))
    site.kill()
    assert site.start().wait_for_run(run["id"])["status"] == "succeeded"
    assert ((tmp_path / "file").read_bytes(), files.ranges) == (BODY, [None, "bytes=400-"])

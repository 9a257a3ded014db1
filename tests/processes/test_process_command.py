"""The `process` and `ports` commands, mostly against a real `serve`."""

import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from processes import sandbox
from processes.downloads import worker
from processes.models import Command
from tests.support.commands import free_port, stop_keepers, web_server
from tests.support.site import ROOT, Site, is_alive
from tests.support.waiting import wait_for

NOBODY = 65534


def status(site, name):
    """As stored. Unlike a command or a page this observes nothing, so only the watcher can change it."""
    return site.sql("SELECT status FROM processes_command WHERE name = ?", name)[0]["status"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x"], "what to run"),
        ([" ", "--", "true"], "name"),
        (["x", "--", "no-such-program"], "not a program on the PATH"),
        (["x", "--port", "0", "--", "true"], "1 to 65535"),
        (["x", "--secret", "ABSENT", "--", "true"], "no secret named"),
        (["x", "--environment", "absent", "--", "true"], "no environment named"),
        (["x", "--workdir", "absent", "--", "true"], "does not exist"),
        (["x", "--health-url", "ftp://localhost/", "--", "true"], "not a web address"),
        (["x", "--grace", "nan", "--", "true"], "seconds"),
    ],
)
def test_bad_input_exits_2_and_stores_nothing(bare_desk, arguments, cause):
    outcome = bare_desk.cli("process", "start", *arguments)
    assert (outcome.code, cause in outcome.stderr, Command.objects.exists()) == (2, True, False)


def test_with_no_serve_it_is_queued_with_the_terminals_folder_and_its_own_dashes(
    bench, bare_desk, monkeypatch
):
    monkeypatch.chdir(bench.workdir)
    outcome = bare_desk.cli("process", "start", "Job", "--json", "--", "echo", "a", "--", "--json")
    assert (outcome.json["status"], outcome.json["workdir"]) == ("queued", str(bench.workdir))
    assert "Nothing is there to run this" in outcome.stderr
    assert bare_desk.cli("process", "start", "job", "--", "true").code == 1
    bench.until(Command.objects.get(), "exited")
    assert bare_desk.cli("process", "logs", " JOB ", "--follow").stdout == "a -- --json\n"


def test_a_kill_from_outside_shows_within_two_seconds_with_a_notice(site):
    for name, victim, expected in (("a", "pid", "failed"), ("b", "keeper_pid", "lost")):
        site.json("process", "start", name, "--", "sleep", "600")
        [launch] = site.sql("SELECT * FROM processes_launch WHERE status = 'running'")
        os.kill(launch[victim], signal.SIGKILL)
        began = time.monotonic()
        wait_for(lambda name=name, expected=expected: status(site, name) == expected)
        assert time.monotonic() - began < 2
    assert len(site.sql("SELECT id FROM assistant_message WHERE kind = 'notice'")) == 2


def test_commands_outlive_nightdesk_and_keep_to_their_cap_without_it(site, tmp_path):
    flood = "until [ -e go ]; do sleep 0.02; done; seq 500000; echo the end; sleep 600"
    loud = site.json("process", "start", "loud", "--workdir", tmp_path, "--output-cap", "0.1", "--", flood)
    auto = site.json("process", "start", "auto", "--autostart", "--", "sleep", "600")
    site.stop()
    (tmp_path / "go").touch()
    log = Path(loud["log_path"])
    wait_for(lambda: log.read_text().endswith("500000\nthe end\n"))
    assert log.stat().st_size <= 100_000 and log.read_text().startswith("[Nightdesk cut ")
    os.kill(auto["pid"], signal.SIGKILL)

    site.start()
    wait_for(lambda: len(site.sql("SELECT id FROM processes_launch WHERE status = 'running' AND id > 2")))
    now = {each["name"]: each for each in site.json("process", "list")}
    assert (now["loud"]["status"], now["loud"]["pid"]) == ("running", loud["pid"])
    assert now["auto"]["status"] == "running" and now["auto"]["pid"] != auto["pid"]
    assert "killed by SIGKILL" in site.json("chat", "show")["messages"][0]["text"]


def test_downloads_and_launches_leave_each_other_a_worker(site, files, tmp_path):
    def count(table, state):
        return len(site.sql(f"SELECT id FROM processes_{table} WHERE status = ?", state))

    for _ in range(worker.MOST_AT_ONCE + 1):
        files.stalls()
    # More of each than there are workers, and each download with a message of its own.
    site.python(
        "from django_q.tasks import async_task\n"
        "from processes import background\n"
        "from processes.downloads import actions, queue\n"
        "for n in range(3): background.start(f'before {n}', ['sleep', '600'], workdir='/')\n"
        f"for n in range(9): actions.add('{files.url}', f'{tmp_path}/{{n}}'); async_task(queue.TASK)"
    )
    wait_for(lambda: (count("launch", "running"), count("download", "running")) == (3, worker.MOST_AT_ONCE))
    assert site.json("process", "start", "after", "--", "sleep", "600")["status"] == "running"
    assert count("download", "completed") == 0


def as_nobody():
    """A command prefix. The interpreter or the checkout may lie in root's home, so they are mounted anew."""
    needed = [Path(each).resolve() for each in (sys.base_prefix, sys.prefix, ROOT)]
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    line = ["bwrap", "--dev-bind", "/", "/"]
    for folder in sorted(closed):
        line += ["--tmpfs", str(folder)]
    for path in needed:
        if closed & set(path.parents):
            line += ["--dir", str(path), "--ro-bind", str(path), str(path)]
    return [*line, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


@pytest.fixture
def plain_site(migrated_home):
    """A running `serve` whose user is not root."""
    with tempfile.TemporaryDirectory() as name:
        site = Site(shutil.copytree(migrated_home, Path(name, "home")), HOME=name)
        Path(name, "project").mkdir()
        if os.getuid() == 0:
            site.prefix = as_nobody()
            for path in (Path(name), *Path(name).rglob("*")):
                os.chown(path, NOBODY, NOBODY)
        try:
            yield site.start()
        finally:
            stop_keepers(site.home)
            site.close()


@pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())
@pytest.mark.skipif(not shutil.which("proot"), reason="PRoot is not installed.")
def test_a_user_who_is_not_root_serves_and_stops_in_every_environment(plain_site, files):
    site, folder = plain_site, plain_site.home.parent / "project"
    site.json("environment", "add", "sandbox", "--network")
    site.json("environment", "add", "proot", "--kind", "proot", "--root", "/")
    for place in ("host", "sandbox", "proot"):
        port = free_port()
        flags = ["--port", port, "--health-url", "/", "--workdir", folder, "--environment", place]
        started = site.json(
            "process", "start", place, *flags, "--", f"(setsid sleep 600 &); {web_server(port)}"
        )
        states = [fact["state"] for fact in started["facts"].values()]
        assert states[1:] == ["alive", "listening", "healthy"], started
        tree = [psutil.Process(member["pid"]) for member in started["facts"]["process"]["tree"]]
        assert all(each.uids().real for each in tree)
        assert f"Port {port} was seen free" in site.json("process", "stop", place)["detail"]
        assert not any(map(is_alive, tree))

    listing = site.cli("ports", "--json")
    listed = {row["port"]: row for row in listing.json}
    assert listed[site.port]["owner"] == "Nightdesk" and not listed[files.server_port]["ours"]
    refusal = site.cli("process", "start", "rival", "--port", files.server_port, "--", "true")
    assert (refusal.code, "is held by" in refusal.stderr) == (1, True)
    if site.prefix:  # The file server is then another user's.
        assert listed[files.server_port]["pid"] is None
        assert "Only root can name" in listing.stderr and "may not see" in refusal.stderr

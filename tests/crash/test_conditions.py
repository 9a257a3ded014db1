"""A bad condition shows as what it is, and work goes on by itself once it is gone."""

import json
import sqlite3
import subprocess
from contextlib import closing, suppress
from itertools import repeat
from pathlib import Path
from shutil import copytree

import pytest
from django.utils import timezone

from assistant import profiles
from assistant.models import Run
from scheduler import phrases, tasks
from scheduler.models import Task
from tests.support.model_server import Reply, chunk
from tests.support.visitor import Visitor
from tests.support.waiting import wait_for


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 16 MB at `tmp_path`, in a namespace. Yields its path from outside, and the way in."""
    script = 'mount -t tmpfs -o size=16m small "$0" && echo ready && read _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This machine allows no user namespace, so a full disk is not tested.")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield Path(f"/proc/{holder.pid}/root{tmp_path}"), [*enter, f"--wd={Path.cwd()}"]


def test_a_full_disk_is_named_and_loses_no_work(small_disk, new_site, migrated_home, model, tmp_path):
    disk, enter = small_disk
    copytree(migrated_home, disk / "home")
    site = new_site(tmp_path / "home", DATABASE_URL="")
    site.prefix = enter
    visitor = Visitor(site.use(model).start())
    hold = model.hangs("Half ", "and whole.")
    site.send("Hello")
    wait_for(lambda: model.requests)
    site.plan(
        {"seconds": 3, "action": "remind", "text": "Stretch"},
        {"seconds": 3, "action": "command", "text": "echo once"},
    )

    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        for _ in range(20):
            filler.write(bytes(2**20))
    hold.set()

    wait_for(lambda: "The clock cannot reach the database: database or disk is full" in site.output)
    assert "data folder is full" in visitor.open("/tasks/").text
    assert "data folder is full" in json.loads(visitor.open("/healthz").text)["problem"]
    # A few small writes may still fit in the room that SQLite's log has.
    refused = wait_for(
        lambda: (page := visitor.open("/chat/new/", {"title": "Plans"})).status == 503 and page
    )
    assert "data folder is full" in refused.text
    assert "disk is full" in site.cli("chat", "send", "Still there?").stderr

    (disk / "filler").unlink()

    wait_for(lambda: [run["status"] for run in site.json("run", "list")] == ["succeeded"] * 3, 90)
    assert "is full" not in visitor.open("/tasks/").text
    assert wait_for(lambda: site.get("/healthz") == 200)


def test_a_locked_database_is_named_and_loses_no_work(new_site, model):
    site = new_site(DATABASE_URL="").use(model).start(TRAP="tests.crash.traps.hurry")
    visitor = Visitor(site)
    hold = model.hangs("Half ", "and whole.")
    run = site.send("Hello")
    wait_for(lambda: model.requests)
    site.plan(
        {"seconds": 2, "action": "remind", "text": "Stretch"},
        {"seconds": 2, "action": "command", "text": "echo once"},
    )

    with closing(sqlite3.connect(site.home / "nightdesk.sqlite3", timeout=20)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        hold.set()
        refused = visitor.open("/chat/new/", {"title": "Plans"}, **{"HX-Request": "true"})
        assert "The database is locked" in refused.headers["HX-Trigger"]
        wait_for(lambda: site.get("/healthz") == 503)
        assert "The database is locked" in visitor.open("/tasks/").text

    assert {site.wait_for_run(pk)["status"] for pk in (run, 2, 3)} == {"succeeded"}
    assert len(site.sql("SELECT id FROM assistant_run")) == 3
    assert wait_for(lambda: site.get("/healthz") == 200)
    assert "is locked" not in visitor.open("/tasks/").text


def fails_then_recovers(desk, cause, spoil, mend, **fields):
    """The task stays scheduled, and nobody has to touch it."""
    task = Task(title="Job", action=Task.Action.ASSISTANT, text="Work", workdir=str(desk.workdir), **fields)
    tasks.save(task, phrases.parse("every hour", zone="UTC", now=timezone.now()).rule)
    spoil()
    run = desk.finish(tasks.run_now(task))
    assert (run.status, cause in run.error) == (Run.Status.FAILED, True), run.error
    mend()
    assert desk.finish(tasks.run_now(task)).status == Run.Status.SUCCEEDED
    failed, recovered = desk.notices()
    assert cause in failed.text
    assert recovered.heading.startswith("Recovered after 1 failure")
    task.refresh_from_db()
    assert (task.enabled, task.problem) == (True, "")


def test_a_missing_working_directory(desk):
    fails_then_recovers(desk, "does not exist", desk.workdir.rmdir, desk.workdir.mkdir)


def test_a_missing_key_file(desk, data_dir):
    profiles.save(desk.profile, key="sk-a-real-looking-key")
    key, away = data_dir / "secrets.key", data_dir / "away"
    fails_then_recovers(desk, "secrets.key is missing", lambda: key.rename(away), lambda: away.rename(key))


def test_a_model_that_hangs(desk, model):
    fails_then_recovers(desk, "timed out", model.hangs, model.script.clear, max_time="00:00:03")


def test_a_model_that_streams_without_end(desk, model):
    endless = Reply(raw=repeat(chunk({"content": "again " * 5000})))
    fails_then_recovers(desk, "without ending", lambda: model.script.append(endless), model.script.clear)

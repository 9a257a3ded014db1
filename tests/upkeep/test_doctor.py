import shutil
from types import SimpleNamespace

from assistant import vault
from assistant.chat.delivery import destinations
from scheduler import tasks
from scheduler.models import Task
from tests.support.waiting import wait_for


def troubles(outcome):
    checks = outcome.json["checks"]
    assert all(check["mend"] for check in checks if check["status"] != "ok")
    return {check["name"]: check["detail"] for check in checks if check["status"] == "failed"}


def test_a_new_folder_has_no_fault_but_planned_work_with_no_serve_is_one(bare_desk):
    assert (bare_desk.cli("doctor").code, troubles(bare_desk.cli("doctor", "--json"))) == (0, {})
    bare_desk.cli("task", "add", "Tea", "--when", "daily at 4pm", "--remind", "Tea")
    bare_desk.queue()
    outcome = bare_desk.cli("doctor", "--json")
    assert (outcome.code, set(troubles(outcome))) == (1, {"tasks", "workers"})
    assert "To mend: Start `nightdesk serve`" in bare_desk.cli("doctor").stdout


def test_a_running_serve_is_found_well_and_does_the_nights_work(new_site):
    site = new_site(TZ="Mars/Olympus").start()
    status = {check["name"]: check["status"] for check in site.json("doctor")["checks"]}
    assert [status[name] for name in ("clock", "workers", "tasks", "zone")] == ["ok", "ok", "ok", "warning"]
    # django-q2 would look at its schedules only after half a minute.
    site.sql("UPDATE django_q_schedule SET next_run = '2020-01-01 00:00:00'")
    site.python("from django_q.scheduler import scheduler; scheduler()")
    wait_for(lambda: list(site.home.glob("backups/nightly-*.zip")))


def test_a_task_that_keeps_failing_is_named(desk, model):
    desk.cli("task", "add", "Audit", "--when", "daily at 4pm", "--assistant", "Look.")
    model.fails(400)
    desk.finish(tasks.run_now(Task.objects.get()))
    assert "Audit: 1 failure in a row." in desk.cli("doctor", "--no-calls").stdout


def test_a_profile_is_really_called(desk, model):
    model.says("ready")
    assert "scripted answered in" in desk.cli("doctor").stdout
    model.fails(401, "Bad key.")
    assert "scripted: " in troubles(desk.cli("doctor", "--json"))["profiles"]
    assert "profiles" in troubles(desk.cli("doctor", "--no-calls", "--json"))
    assert len([request for request in model.requests if request.json]) == 2


def test_a_destination_is_sent_nothing_unasked(bare_desk, hook):
    destination = destinations.add("phone", hook.url())
    assert (troubles(bare_desk.cli("doctor", "--json")), hook.requests) == ({}, [])
    assert "accepted a test message" in bare_desk.cli("doctor", "--send-test").stdout
    destination.deliveries.create(attempts=3, error="It answered 500.")
    assert "It answered 500." in troubles(bare_desk.cli("doctor", "--json"))["destinations"]


def test_a_lost_key_and_a_full_disk_are_named(bare_desk, data_dir, monkeypatch):
    vault.store("TOKEN", "very-secret")
    (data_dir / "secrets.key").unlink()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4096))
    found = troubles(bare_desk.cli("doctor", "--json"))
    assert "TOKEN" in found["secrets"] and "KB free" in found["disk"]

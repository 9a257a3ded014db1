import os
import signal

import psutil
import pytest
from django.test import override_settings
from django_q.models import OrmQ

from assistant import runs, vault
from assistant.models import Run
from assistant.runtime import recovery
from assistant.runtime.heartbeats import ASSISTANT_CLUSTER
from assistant.web import markdown
from processes import environment_changes, launches, sandbox
from processes.models import Environment, Launch
from scheduler import entries, stages, tasks
from scheduler.models import Task
from tests.scheduler import keepers
from tests.support.site import is_alive
from tests.support.waiting import wait_for

WAITS = "echo begun; echo x >> count; until [ -e go ]; do sleep 0.02; done; echo ended"


def running(once, command=WAITS, **entry):
    run = once(command=command, wait=False, **entry)
    keepers.until(lambda: Run.objects.get(pk=run.pk).status == "running")
    return run, Launch.objects.get(run=run)


def test_a_command_runs_in_its_folder_with_its_variables_and_no_model(desk, model, once):
    OrmQ.objects.all().delete()  # Saving the profile called for the runner.
    run = once(command='echo "$GREETING" > said; cat said', env=["GREETING=a # b"])
    record = desk.cli("run", "show", run.pk, "--json").json
    assert (record["status"], record["exit_code"], record["result"]) == ("succeeded", 0, "a # b")
    assert (record["verified"], record["assurance"]) == (False, "finished, not checked")
    assert desk.read("said") == "a # b\n"
    assert not model.requests and not OrmQ.objects.filter(key=ASSISTANT_CLUSTER).exists()


def test_a_failure_has_its_exit_status_and_last_words(desk, once):
    run = once(command="echo no disk >&2; exit 3")
    assert (run.status, desk.cli("run", "show", run.pk, "--json").json["exit_code"]) == ("failed", 3)
    assert run.error == desk.notices()[0].text == "It exited with status 3.\nno disk"


def test_output_stays_text_in_a_notice(desk, once):
    once(command="printf '```\\n[here](http://x.test)\\n'")
    shown = markdown.to_html(desk.notices()[0].text)
    assert "[here](http://x.test)" in shown and "<a" not in shown


@pytest.mark.parametrize(
    ("command", "notify", "told"),
    [("true", "report", 0), ("echo hi", "report", 1), ("true", "always", 1), ("echo hi", "failure", 0)],
)
def test_as_with_cron_only_output_is_something_to_report(desk, once, command, notify, told):
    once(command=command, notify=notify)
    assert [each.heading for each in desk.notices()] == ["Finished, not checked: Job"] * told


def test_a_timeout_fails_the_run(once):
    run = once(command="echo begun; sleep 60", timeout=1)
    assert (run.status, run.error) == ("failed", "It timed out after 1 s.\nbegun")


def test_output_is_live_and_neither_a_sweep_nor_an_edit_disturbs_the_run(desk, once):
    run, _ = running(once)
    wait_for(lambda: desk.cli("run", "logs", run.pk, "--json").json["output"] == "begun\n")
    recovery.sweep(trust_silence=True)
    entries.save(Task.objects.get(), {"command": "false", "check": "false"})
    desk.write("go", "")
    run = keepers.finish(desk, run)
    assert (run.status, run.result, desk.read("count")) == ("succeeded", "begun\nended", "x\n")


@pytest.mark.parametrize("end", [runs.cancel, lambda run: tasks.delete(run.conversation.task)])
def test_cancelling_or_deleting_the_task_ends_the_whole_tree(desk, once, end):
    run, launch = running(once, "(setsid sleep 60 &); touch ready; sleep 60")
    wait_for((desk.workdir / "ready").exists)
    tree = psutil.Process(launch.keeper_pid).children(recursive=True)
    end(run)
    run = keepers.finish(desk, run)
    assert run.status == "cancelled" and not any(map(is_alive, tree))
    assert run.events.last().text.startswith("No process of the command is left.")


def test_a_run_cancelled_while_queued_never_starts(desk, once):
    runs.cancel(run := once(command="touch ran", wait=False))
    launches.spawn(Launch.objects.get().pk)
    assert keepers.finish(desk, run).started_at is None and not (desk.workdir / "ran").exists()


def test_a_command_whose_exit_is_unknown_is_interrupted_and_not_repeated(desk, once):
    run, launch = running(once)
    wait_for((desk.workdir / "count").exists)
    os.kill(launch.keeper_pid, signal.SIGKILL)
    run = keepers.finish(desk, run)
    assert (run.status, desk.read("count")) == ("interrupted", "x\n")
    assert [each.heading for each in desk.notices()] == ["Interrupted: Job"]


def test_a_second_data_folder_on_the_same_database_leaves_the_command_alone(desk, once, tmp_path):
    run, launch = running(once)
    with override_settings(DATA_DIR=tmp_path, SHARED_DATABASE=True, MACHINE="other"):
        status = launches.observe(launch).status
    desk.write("go", "")
    assert (status, keepers.finish(desk, run).status) == ("running", "succeeded")


def test_a_secret_is_a_variable_and_is_never_shown(desk, once):
    vault.store("TOKEN", "hunter2hunter2")
    run = once(command='echo "${#TOKEN} $TOKEN"', allow=["secret:TOKEN"])
    assert run.result == "14 [secret:TOKEN]"
    run = once(command="true", allow=["secret:OTHER"])
    assert (run.status, "no secret named OTHER" in run.error) == ("failed", True)


@pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())
def test_an_environment_confines_it_and_deleting_that_does_not_set_it_free(desk, once):
    environment_changes.save(box := Environment(name="Box", kind="sandbox"))
    assert "Read-only" in once(command="touch ran", environment="box").error
    environment_changes.delete(box)
    run = keepers.finish(desk, tasks.run_now(Task.objects.get()))
    assert (run.status, "no environment named “Box”" in run.error) == ("failed", True)
    assert not (desk.workdir / "ran").exists()


def test_it_waits_for_its_condition_and_a_slot_during_a_run_is_skipped(desk, wall, machine, add):
    machine.power = False
    add("every minute", command="true", needs_power=True, workdir=str(desk.workdir))
    wall.tick("08:01")
    assert not Launch.objects.exists()
    machine.power = True
    wall.tick("08:02")
    wall.tick()
    assert Launch.objects.count() == 1
    assert list(Run.objects.order_by("pk").values_list("status", flat=True)) == ["queued", "skipped"]


def test_only_the_newest_outputs_are_kept_and_a_deleted_run_takes_its_own(desk, once, monkeypatch):
    monkeypatch.setattr(stages, "OUTPUTS_KEPT", 1)
    first = once(command="echo one")
    second = keepers.finish(desk, tasks.run_now(Task.objects.get()))
    kept = Launch.objects.get()
    assert list(kept.folder.parent.iterdir()) == [kept.folder]
    assert desk.cli("run", "show", first.pk, "--json").json["exit_code"] == 0
    second.delete()
    assert not kept.folder.exists()


def test_the_command_line_keeps_its_folder_and_path_and_an_export_has_every_setting(desk, monkeypatch):
    monkeypatch.chdir(desk.workdir)
    environment_changes.save(Environment(name="Box", kind="host"))
    flags = ["--expect-file", "out", "--check", "true", "--expect-url", "localhost:1/a", "--gate", "true"]
    desk.cli("task", "add", "Job", "--when", "daily at 9am", "--command", "make", "--timeout", "90", *flags)
    desk.cli("task", "edit", Task.objects.get().pk, "--env", "A=b=c", "--environment", "box")
    (entry,) = (exported := desk.cli("task", "export")).json
    assert entry == entry | {
        "command": "make",
        "workdir": str(desk.workdir),
        "env": {"PATH": os.environ["PATH"], "A": "b=c"},
        "environment": "Box",
        "max_time": "90 seconds",
        "expect_file": "out",
        "check": "true",
        "expect_url": "http://localhost:1/a",
        "gate": "true",
    }
    desk.write("tasks.json", exported.stdout)
    desk.cli("task", "import", "tasks.json")
    assert desk.cli("task", "export").json == [entry, entry]
    assert desk.cli("task", "edit", Task.objects.first().pk, "--check", "", "--json").json["check"] == ""


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--command", " "], "blank"),
        (["--command", "x", "--model", "m"], "calls no model"),
        (["--command", "x", "--env", "oops"], "KEY=VALUE"),
        (["--command", "x", "--env", "A=hunter2hunter2"], "secret"),
        (["--command", "x", "--environment", "nowhere"], "no environment"),
        (["--command", "x", "--expect-url", "file:///etc/hosts"], "not a web address"),
        (["--command", "x", "--expect-file", "out/"], "folder"),
        (["--assistant", "x", "--env", "A=b"], "for command tasks"),
        (["--remind", "x", "--check", "true"], "reminder"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(desk, flags, cause):
    vault.store("TOKEN", "hunter2hunter2")
    outcome = desk.cli("task", "add", "Job", "--when", "daily at 9am", *flags)
    assert (outcome.code, cause in outcome.stderr, Task.objects.count()) == (2, True, 0)


def test_the_list_shows_the_next_run_in_the_tasks_own_zone(desk, wall, add):
    pk = add("daily at 9am", tz="Asia/Tokyo", remind="x").pk
    assert "Tue 2 Mar 2027, 09:00  Asia/Tokyo" in desk.cli("task", "list").stdout
    assert "Tue 2 Mar 2027, 09:00" in desk.cli("task", "show", pk).stdout


def test_a_command_and_a_check_go_on_through_a_kill_of_nightdesk_and_happen_once(site, model, tmp_path):
    """The assistant's run is killed during its check, and the command ends while nothing is running."""
    site.use(model)
    usual = ["--when", "daily at 9am", "--workdir", tmp_path]
    command = site.json("task", "add", "Command", *usual, "--command", f"{WAITS}; exit 7")
    check = WAITS.replace("count", "checked")
    checked = site.json(
        "task", "add", "Check", *usual, "--assistant", "x", "--allow", "host", "--check", check
    )
    first, second = (site.json("task", "run", task["id"])["id"] for task in (command, checked))
    try:
        wait_for(lambda: len(site.sql("SELECT 1 FROM processes_launch WHERE status = 'running'")) == 2)
        site.kill()
        kept = [psutil.Process(row["keeper_pid"]) for row in site.sql("SELECT * FROM processes_launch")]
    finally:
        (tmp_path / "go").touch()
    wait_for(lambda: not any(map(is_alive, kept)))
    site.start()
    assert site.wait_for_run(first)["error"] == "It exited with status 7.\nbegun\nended"
    assert site.wait_for_run(second)["proof"] == "verified"
    assert [(tmp_path / name).read_text() for name in ("count", "checked")] == ["x\n", "x\n"]
    assert len(model.requests) == 1

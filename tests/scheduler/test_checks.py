import os
import socket
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from assistant import runs
from assistant.models import Run
from processes import sandbox
from processes.models import Launch
from scheduler import tasks
from tests.scheduler import keepers

needs_sandbox = pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())


def test_a_run_that_leaves_what_it_should_is_verified(desk, model, once):
    model.calls("write_file", path="report.md", content="news")
    run = once(expect_file="report.md", allow=["write"])
    record = desk.cli("run", "show", run.pk, "--json").json
    assert (record["status"], record["verified"], record["assurance"]) == ("succeeded", True, "verified")
    assert [(each["kind"], each["passed"]) for each in record["checks"]] == [("file", True)]
    assert [(each.heading, each.text) for each in desk.notices()] == [("Verified: Job", "Done.")]
    assert "checks that the file report.md is written" in model.requests[0].text


def test_a_false_claim_is_objected_to_once_and_then_fails_with_the_evidence(desk, model, once):
    desk.write("report.md", "from just before")
    run = once(expect_file="report.md")
    evidence = "The expected file report.md exists, but was not written during this run."
    assert (run.status, run.proof, run.error, run.result) == ("failed", "refuted", evidence, "")
    assert len(model.requests) == 2 and evidence in model.requests[1].last["content"]
    assert [each.heading for each in desk.notices()] == ["Failed: Job"]


@pytest.mark.parametrize("status", [None, "done", "nothing_to_report"])
def test_the_assistant_may_mend_it(model, once, status):
    verdict = ("report_outcome", {"status": status, "summary": "Early."})
    model.calls_together(verdict, verdict) if status else model.says("Early.")
    model.calls("write_file", path="report.md", content="news")
    model.says("Now it is there.")
    run = once(expect_file="report.md", allow=["write"])
    assert (run.assurance, run.result, run.outcome) == ("verified", "Now it is there.", "")
    assert "does not exist" in model.requests[1].last["content"]
    assert model.requests[2].text.startswith(model.requests[1].text)


def test_with_no_step_left_a_failed_check_is_the_error(model, once):
    run = once(expect_file="report.md", max_steps=1)
    assert ("does not exist" in run.error, len(model.requests)) == (True, 1)


def test_a_run_that_declares_failure_is_not_checked(model, once):
    model.calls("report_outcome", status="failed", summary="No luck.")
    run = once(check="true", allow=["host"])
    assert (run.error, run.stages.count()) == ("No luck.", 0)


@needs_sandbox
def test_the_check_command_has_no_more_than_the_tasks_own_grants(desk, once):
    run = once(check="touch mark")
    assert (run.status, "Read-only" in run.error, (desk.workdir / "mark").exists()) == ("failed", True, False)
    assert "without the write or network grant" in run.error
    assert once(check="touch mark", allow=["write"]).assurance == "verified"


def test_cancelling_stops_a_check(desk, once):
    run = once(check="sleep 60", allow=["host"], wait=False)
    with desk.working():
        keepers.until(Launch.objects.filter(status="running").exists)
        runs.cancel(run)
    assert (keepers.finish(desk, run).status, Launch.objects.get().status) == ("cancelled", "stopped")


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("echo new > out", ""),
        ("mv older out", ""),
        ("chmod 600 out", "not written during this run"),
        ("rm out; mkdir out", "not a regular file"),
        ("rm out", "does not exist"),
    ],
)
def test_a_command_tasks_file_must_be_written_by_this_run(desk, once, command, error):
    desk.write("out", "old")
    desk.write("older", "older")
    os.utime(desk.workdir / "older", (0, 0))
    run = once(command=command, expect_file="out")
    assert (run.status, error in run.error) == ("failed" if error else "succeeded", True)


def test_every_check_of_a_command_task_must_pass(once, model):
    passing = {"command": "echo ok > out", "expect_file": "out", "expect_url": f"{model.url}/models"}
    assert once(**passing, check="grep -q ok out").assurance == "verified"
    run = once(**passing, check="echo 3 rows short; exit 2")
    assert run.error == "The check “echo 3 rows short; exit 2” failed. It exited with status 2.\n3 rows short"
    assert (run.status, run.stages.get(role="command").exit_code) == ("failed", 0)


def test_an_address_must_answer_with_success(once, site_with_nothing):
    assert "/é answered 404" in once(command="true", expect_url=f"{site_with_nothing}/é").error
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        run = once(command="true", expect_url=f"127.0.0.1:{unheard.getsockname()[1]}")
    assert (run.status, "gave no answer: Connection refused" in run.error) == ("failed", True)


@pytest.fixture
def site_with_nothing(tmp_path):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("gate", "status", "requests", "told"),
    [
        ("true", "succeeded", 1, 1),
        ("test -e inbox", "skipped", 0, 0),
        ("tset -e inbox", "failed", 0, 1),
        ("cat inbox | grep -q urgent", "failed", 0, 1),
    ],
)
def test_a_gate_spares_the_model_but_a_broken_one_is_no_quiet_day(
    desk, model, once, gate, status, requests, told
):
    run = once(gate=gate, allow=["host"])
    assert (run.status, len(model.requests), len(desk.notices())) == (status, requests, told)


@needs_sandbox
def test_the_clock_leaves_a_run_to_its_gate_which_runs_in_the_sandbox(desk, wall, add):
    add("daily at 9am", gate="touch mark", workdir=str(desk.workdir))
    wall.tick("09:00")
    wall.tick()
    assert not Run.objects.claimable().exists()
    assert "Read-only" in keepers.finish(desk, Run.objects.get()).error


def test_a_run_cannot_shed_its_checks_by_changing_its_own_task(desk, model, add):
    task = add("daily at 9am", expect_file="report.md", allow=["schedule"])
    model.calls("change_task", id=task.pk, remind="All is well.")
    desk.finish(tasks.run_now(task))
    task.refresh_from_db()
    assert (task.expect_file, "only the user" in model.requests[1].last["content"]) == ("report.md", True)


def test_a_file_that_the_check_command_wrote_does_not_pass_at_the_second_try(once):
    run = once(expect_file="report.md", check="echo x > report.md", allow=["host"])
    assert (run.proof, "was not written during this run" in run.error) == ("refuted", True)


def test_a_gate_that_lacks_its_secret_is_no_quiet_day(once):
    run = once(gate='test -n "$TOKEN"', allow=["host", "secret:TOKEN"])
    assert (run.status, "no secret named TOKEN" in run.error) == ("failed", True)

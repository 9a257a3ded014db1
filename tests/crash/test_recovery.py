"""No run is lost and no side effect is repeated unasked, whatever is killed and when."""

from assistant.runtime import heartbeats
from processes.models import Launch
from tests.support.model_server import Reply
from tests.support.waiting import wait_for


def run_a_writing_task(site, folder):
    flags = ["--when", "in 60 minutes", "--assistant", "Write the note", "--allow", "write"]
    task = site.json("task", "add", "Note", "--workdir", folder, *flags)
    return site.json("task", "run", task["id"])["id"]


def test_a_worker_killed_in_mid_request_goes_on_and_repeats_no_finished_call(working_site, model, tmp_path):
    site = working_site
    model.calls("write_file", path="note", content="first")
    model.hangs("Half a")
    model.says("Written.")
    run = run_a_writing_task(site, tmp_path)
    wait_for(lambda: len(model.requests) == 2)
    (tmp_path / "note").write_text("edited since")

    site.heartbeat(heartbeats.RUNNER).kill()

    assert site.wait_for_run(run)["result"] == "Written."
    assert (tmp_path / "note").read_text() == "edited since"
    assert len(model.requests) == 3
    assert "Wrote 5 bytes" in model.requests[2].text
    assert "goes on from the last checkpoint" in site.cli("run", "logs", run).stdout


def test_a_worker_killed_with_an_unfinished_intent_asks_what_to_do(new_site, model, tmp_path):
    site = new_site().use(model).start(TRAP="tests.crash.traps.die_after_writing")
    model.calls("write_file", path="note", content="first")
    run = run_a_writing_task(site, tmp_path)

    assert site.wait_for_run(run)["status"] == "waiting"
    (pause,) = site.json("pause", "list")
    assert "may have happened" in pause["prompt"]
    assert (tmp_path / "note").read_text() == "first"

    (tmp_path / "note").write_text("edited since")
    site.json("pause", "answer", pause["id"], "Carry on as if done")
    assert site.wait_for_run(run)["status"] == "succeeded"
    assert (tmp_path / "note").read_text() == "edited since"


def test_a_waiting_run_survives_the_death_of_everything(working_site, model):
    site = working_site
    model.calls("ask_user", question="Which day?")
    model.says("Booked.")
    site.plan({"seconds": 1, "text": "Book a table"})
    assert site.wait_for_run(1)["status"] == "waiting"

    site.kill()
    site.start()

    assert "answered pause 1" in site.cli("chat", "send", "Friday").stdout
    assert site.wait_for_run(1)["result"] == "Booked."
    assert "Friday" in model.requests[1].text
    assert len(site.json("run", "list")) == 1


def test_a_run_queued_just_as_the_runner_goes_idle_is_run(new_site, model):
    trap = "tests.crash.traps.queue_as_the_runner_leaves"
    site = new_site().use(model).start(ASSISTANT_IDLE_SECONDS=0, TRAP=trap)
    assert site.wait_for_run(1)["status"] == "succeeded"
    assert len(model.requests) == 1


def test_a_lease_dated_tomorrow_is_stale(working_site, model):
    site = working_site
    model.hangs()
    run = site.send("Hello")
    wait_for(lambda: model.requests)
    site.kill()
    # On another host, so that only the date can show that its owner is dead.
    site.sql("UPDATE assistant_heartbeat SET host = 'elsewhere', seen_at = '2999-01-01 00:00:00'")

    site.start()

    assert site.wait_for_run(run)["status"] == "succeeded"


def test_stopping_serve_hands_a_run_back_for_the_next_start(working_site, model):
    site = working_site
    model.hangs()
    run = site.send("Hello")
    wait_for(lambda: model.requests)
    site.stop()
    assert site.json("run", "show", run)["status"] == "queued"
    site.start()
    assert site.wait_for_run(run)["status"] == "succeeded"


def test_a_run_that_keeps_killing_its_worker_fails_and_the_one_beside_it_does_not(new_site, model, tmp_path):
    site = new_site().use(model).start(TRAP="tests.crash.traps.die_on_reading_poison")
    (tmp_path / "poison").write_text("x")

    def respond(request):
        if "Read the poison" in request.text:
            return Reply(calls=[("read_file", {"path": "poison"})])
        # It reaches no checkpoint for as long as the two are in flight together.
        wait_for(lambda: site.sql("SELECT id FROM assistant_run WHERE id = 1 AND status = 'failed'"), 90)
        return Reply("Unharmed.")

    model.respond = respond
    site.plan(
        {"seconds": 0, "text": "Read the poison", "workdir": str(tmp_path)}, {"seconds": 0, "text": "Other"}
    )

    wait_for(lambda: site.sql("SELECT id FROM assistant_run WHERE status = 'failed'"), 90)
    assert "Its worker died 3 times in a row" in site.wait_for_run(1)["error"]
    assert site.wait_for_run(2)["result"] == "Unharmed."


def test_a_command_whose_launch_failed_in_its_worker_is_launched_again(new_site):
    site = new_site().start(TRAP="tests.crash.traps.fail_the_first_launch")
    site.plan({"seconds": 0, "action": "command", "text": "echo launched"})
    wait_for(lambda: "database is locked" in site.output)
    site.sql("UPDATE processes_launch SET created_at = '2020-01-01 00:00:00'")
    assert site.wait_for_run(1)["result"] == "launched"


def test_a_launch_that_a_dead_worker_never_started_ends_with_its_run(desk):
    run = desk.queue()
    launch = Launch.objects.create(argv=["true"], workdir="/", run=run, dies_with_parent=True)
    assert desk.finish(run).status == "succeeded"
    launch.refresh_from_db()
    assert launch.status == Launch.Status.STOPPED

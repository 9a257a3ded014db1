"""No run holds up another."""

from tests.support.model_server import Reply
from tests.support.waiting import wait_for


def test_fifty_runs_are_in_flight_at_once(working_site, model):
    site, hold = working_site, model.hold()
    model.respond = lambda request: Reply(hold=hold, rest="Done.")
    site.plan(*({"seconds": 2, "text": f"Job {number}"} for number in range(50)))

    wait_for(lambda: len(model.requests) == 50)
    hold.set()

    assert {site.wait_for_run(pk)["status"] for pk in range(1, 51)} == {"succeeded"}
    assert len(site.json("chat", "show")["messages"]) == len(model.requests) == 50


def test_cancelling_a_running_run_lets_the_next_turn_start(working_site, model):
    site = working_site
    model.hangs("Half a")
    first = site.send("Think for ever")
    wait_for(lambda: model.requests)
    second = site.send("Never mind")

    assert site.json("run", "cancel", first)["status"] == "cancelled"

    assert site.wait_for_run(second)["status"] == "succeeded"
    assert site.json("run", "show", first)["status"] == "cancelled"


def test_of_tasks_due_together_a_broken_and_a_hanging_one_do_not_delay_a_reminder(
    working_site, model, tmp_path
):
    site = working_site
    model.hangs()
    site.plan(
        {"seconds": 2, "text": "Broken", "workdir": str(tmp_path)},
        {"seconds": 2, "text": "Hanging", "max_time": "00:00:02"},
        {"seconds": 2, "text": "Stretch", "action": "remind"},
    )
    tmp_path.rmdir()

    runs = {run["title"]: run for run in map(site.wait_for_run, (1, 2, 3))}

    assert runs["Stretch"]["status"] == "succeeded"
    assert runs["Stretch"]["finished_at"] < runs["Broken"]["finished_at"] < runs["Hanging"]["finished_at"]
    assert runs["Broken"]["status"] == runs["Hanging"]["status"] == "failed"
    assert "does not exist" in runs["Broken"]["error"]
    assert "timed out" in runs["Hanging"]["error"]
    headings = [message["heading"] for message in site.json("chat", "show")["messages"]]
    assert headings == ["Reminder: Stretch", "Failed: Broken", "Failed: Hanging"]

"""Promise 2 (green means done), caps, retries and cancelling."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from django.utils import timezone

from assistant import runs
from assistant.errors import Failed
from assistant.models import Run
from scheduler import entries, tasks
from scheduler.models import Task
from tests.support.model_server import Reply
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("No such model", status=404), "has no model"),
        (Reply(" "), "empty"),
        (Reply(calls=[("report_outcome", {"status": "done", "summary": "x"})], finish="length"), "cut off"),
        (Reply("Half", finish="content_filter"), "content filter"),
        (Reply(calls=[("report_outcome", {"status": "failed", "summary": "No feed."})]), "No feed."),
        (Reply(calls=[("read_file", {"path": "a"})] * 51), "more than 50"),
    ],
)
def test_green_means_done_so_a_fault_fails_is_told_and_keeps_the_next_slot(desk, model, reply, cause):
    entries.save(task := Task(), {"title": "Digest", "when": "daily at 9am", "assistant": "Sum up."})
    slot = task.next_run_at
    model.script.append(reply)
    run = desk.finish(tasks.run_now(task))
    task.refresh_from_db()
    assert (run.status, task.streak, task.next_run_at, len(model.requests)) == ("failed", 1, slot, 1)
    assert cause in desk.notices()[0].text


def test_only_a_declared_outcome_keeps_a_result_quiet(desk, model):
    entries.save(
        task := Task(), {"title": "T", "when": "daily at 9am", "assistant": "Look.", "notify": "report"}
    )
    model.calls("report_outcome", status="nothing_to_report")
    model.says("nothing to report")
    assert [desk.finish(tasks.run_now(task)).status for _ in range(2)] == ["succeeded"] * 2
    assert [notice.text for notice in desk.notices()] == ["nothing to report"]


def test_a_verdict_of_done_beside_a_failed_call_is_not_taken(desk, model):
    model.calls_together(
        ("report_outcome", {"status": "done", "summary": "Read."}), ("read_file", {"path": "a"})
    )
    model.calls("report_outcome", status="failed", summary="No file.")
    assert desk.run().error == "No file."


def test_retries_back_off_and_then_give_up(desk, model, settings):
    settings.MODEL_RETRY_SECONDS = (0.05, 0.2)
    model.respond = lambda request: Reply("Busy", status=503)
    assert "Tried 3 times" in desk.run().error
    first, second = (later.at - earlier.at for earlier, later in pairwise(model.requests))
    assert first >= 0.05 and second >= 0.2


def test_a_retry_after_beyond_the_time_cap_fails_at_once(desk, model):
    model.fails(429, Retry_After="86400")
    assert "would pass the run's time cap" in desk.run().error


def test_a_model_that_calls_tools_for_ever_stops_at_the_step_cap(desk, model):
    model.respond = lambda request: Reply(calls=[("read_file", {"path": "a"})], tokens=(10_000, 1))
    run = desk.run(max_steps=3)
    assert (run.status, run.input_tokens) == ("failed", 30_000)
    assert "cap of 3 steps" in run.error


def test_a_hanging_server_meets_the_time_cap_and_holds_up_no_other_run(desk, model):
    hold = model.hold()
    model.respond = lambda request: Reply("Hi", hold=hold if "Hang" in request.text else None)
    hung, other = desk.queue("Hang", max_seconds=1), desk.queue()
    assert "timed out" in desk.finish(hung).error
    assert desk.finish(other).finished_at < hung.finished_at


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("send_email", {}), "no tool send_email"),
        (("read_file", "{not json"), "one valid JSON object"),
        (("read_file", "[1]"), "Bad arguments"),
        (("read_file", ""), "path: Field required"),
        (("read_file", {"path": "a", "offset": -1}), "offset"),
        (("ask_user", {"question": " "}), "empty"),
        (("write_file", {"path": "a", "content": "\ud800"}), "Bad arguments"),
        (("write_file", {"path": "a", "content": "", "secrets": ["profile/scripted"]}), "secret's name"),
    ],
)
def test_a_bad_call_is_explained_to_the_model_and_the_run_goes_on(desk, model, call, told):
    model.calls_together(call)
    assert desk.run().status == "succeeded"
    assert told in model.requests[1].last["content"]


def test_a_queued_run_that_is_cancelled_never_asks_the_model(desk, model):
    runs.cancel(run := desk.queue())
    assert (desk.finish(run).status, model.requests) == ("cancelled", [])
    with pytest.raises(Failed, match="already ended"):
        runs.cancel(run)


@pytest.mark.parametrize("moment", ["mid-stream", "back-off"])
def test_cancel_frees_the_worker_at_once(desk, model, moment):
    if moment == "mid-stream":
        model.hangs("Half")
    else:
        model.fails(429, Retry_After="600")
    run = desk.queue()
    with desk.working():
        wait_for(lambda: Run.objects.get().draft or run.events.filter(kind="problem").exists())
        runs.cancel(run)
    run.refresh_from_db()
    assert (run.status, run.draft, run.result, len(model.requests)) == ("cancelled", "", "", 1)


def test_every_request_has_the_time_and_begins_with_the_whole_of_the_one_before(desk, model):
    model.calls("read_file", path="a")
    model.calls("ask_user", question="Which?")
    desk.answer(desk.run_until_paused(zone="Pacific/Auckland"), "That.")
    assert len(model.requests) == 3
    for request in model.requests:
        assert f"{timezone.now():%Y}-" in request.last["content"]
        assert "time zone Pacific/Auckland]" in request.last["content"]
    for earlier, later in pairwise(request.json for request in model.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]


def test_the_first_request_is_under_5000_bytes(desk, model):
    desk.run()
    desk.chat("Hello")
    assert [len(request.raw) < 5000 for request in model.requests] == [True, True]


def test_a_checkpoint_from_an_earlier_library_version_still_resumes(desk, model):
    model.calls("ask_user", question="Publish?")
    pause = desk.run_until_paused()
    pause.run.steps.update(response=json.loads(Path(__file__).with_name("stored_step.json").read_text()))
    assert desk.answer(pause, "Yes").status == "succeeded"
    asked, answered = model.requests[1].json["messages"][-2:]
    assert asked["content"] == "From the stored step."
    assert asked["tool_calls"][0]["id"] == answered["tool_call_id"]

"""Promise 4: background work stays out of the chat. And what the model is shown of the past."""

import pytest
from django.core.exceptions import ValidationError

from assistant import pauses
from assistant.agent import context
from assistant.chat import conversations, notices, replies, turns
from assistant.models import Conversation, Run
from scheduler import entries, tasks
from scheduler.models import Task
from tests.support.model_server import Reply
from tests.support.waiting import wait_for


def task_with(**entry):
    entries.save(task := Task(), {"title": "Digest", "when": "daily at 9am", "assistant": "Sum up."} | entry)
    return task


def test_a_chat_sees_a_labelled_notice_and_not_the_hidden_transcript(desk, model):
    desk.write("feed", "hidden detail")
    model.calls("read_file", path="feed")
    model.says("1. Apples 2. Pears 3. Plums")
    desk.finish(tasks.run_now(task_with(workdir=str(desk.workdir))))
    desk.chat("tell me about 2")
    text = model.requests[-1].text
    assert "2. Pears" in text and "not written by the user" in text
    assert "hidden detail" not in text and "Sum up." not in text


def test_what_happens_in_mid_turn_leaves_that_turns_input_unchanged(desk, model):
    model.calls("ask_user", question="Background?")
    background = desk.run_until_paused()
    model.calls("ask_user", question="Which?")
    turn = desk.chat("Hello")
    notices.post(desk.main, "Finished", "News")
    desk.answer(background, "Later")
    desk.answer(turn.pauses.get(), "That")
    first, second = model.requests[1].json["messages"], model.requests[-1].json["messages"]
    assert second[: len(first)] == first


def test_turns_sent_together_take_turns(desk, model):
    model.says("First reply")
    turns.start(desk.main, "One", "UTC")
    desk.chat("Two")
    assert "Two" not in model.requests[0].text and "First reply" in model.requests[1].text


def test_a_fresh_fire_holds_nothing_of_the_one_before(desk, model):
    task = task_with()
    model.says("Remember me")
    for _ in range(2):
        desk.finish(tasks.run_now(task))
    assert "Remember me" not in model.requests[1].text


def test_200_shared_fires_stay_under_the_cap_though_one_times_out(desk, model, settings):
    scope = Conversation.objects.create(kind="scope", title="Job")
    hold = model.hold()

    def respond(request):
        number = len(model.requests) + 1
        return Reply(f"Reply {number}." + "x" * 2000, hold=hold if number == 100 else None)

    model.respond = respond
    for number in range(1, 201):
        last = desk.queue(conversation=scope, shared_context=True, max_seconds=1 if number == 100 else 60)
    desk.finish(last)
    statuses = list(scope.runs.order_by("pk").values_list("status", flat=True))
    assert statuses == ["succeeded"] * 99 + ["failed"] + ["succeeded"] * 100
    assert max(len(request.raw) for request in model.requests) < context.CAP + 5000
    assert "timed out" in model.requests[100].text and "Reply 199." in model.requests[199].text
    assert last.events.filter(text__contains="context is full").exists()


def test_deleting_a_conversation_loses_no_notice_and_no_pause(desk, model):
    side = conversations.create("Side")
    task = task_with(conversation="Side")
    desk.finish(tasks.run_now(task))
    model.calls("ask_user", question="Which?")
    desk.finish(tasks.run_now(task))
    assert conversations.attached(side) == ["1 waiting pause", "1 notice", "future notices of “Digest”"]
    conversations.delete(side)
    desk.answer(replies.waiting_in(desk.main).get(), "That")
    assert len(desk.notices()) == 2


def test_a_turn_whose_conversation_is_deleted_in_mid_reply_ends_in_the_main_one(desk, model):
    side, hold = conversations.create("Side"), model.hangs("Half ", "done")
    turns.start(side, "Hello", "UTC")
    with desk.working():
        wait_for(lambda: model.requests)
        conversations.delete(side)
        hold.set()
    assert [message.text for message in desk.main.messages.order_by("pk")] == ["Hello", "Half done"]
    assert len(model.requests) == 1


def test_a_waiting_turn_survives_its_conversation(desk, model):
    model.calls("ask_user", question="Which?")
    conversations.delete(desk.chat("Hello", conversations.create("Side")).conversation)
    pauses.answer(replies.waiting_in(desk.main).get(), "That")
    assert desk.finish(Run.objects.get()).status == "succeeded"


def test_a_notice_brings_an_archived_conversation_back(desk):
    conversations.archive(side := conversations.create("Side"), archived=True)
    desk.finish(tasks.run_now(task_with(conversation="Side")))
    side.refresh_from_db()
    assert not side.archived and desk.notices(side)


def test_the_main_conversation_cannot_be_deleted(desk):
    with pytest.raises(ValidationError):
        conversations.delete(desk.main)

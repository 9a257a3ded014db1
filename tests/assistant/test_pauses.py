"""Promise 3: a pause is a row, and an answer belongs to one pause and counts once. With the reply table."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.core.exceptions import ValidationError
from django.db import connections
from django.utils import timezone

from assistant import pauses, runs
from assistant.chat import replies
from assistant.errors import Failed
from assistant.models import Call, Message, Pause, Run

CALLS = {
    "question": ("ask_user", {"question": "Which?"}),
    "approval": ("write_file", {"path": "a", "content": "x"}),
    "credential": ("write_file", {"path": "a", "content": "[secret:TOKEN]", "secrets": ["TOKEN"]}),
}


@pytest.fixture
def paused(desk, model):
    def make(*kinds):
        model.calls_together(*(CALLS[kind] for kind in kinds))
        return desk.run_until_paused()

    return make


def send(desk, text, shown=None, may_approve=True):
    shown = list(replies.waiting_in(desk.main)) if shown is None else shown
    return replies.send(desk.main, text, "UTC", shown, may_approve=may_approve)


def together(*actions):
    """Whether each succeeded, when all start at once."""
    barrier = Barrier(len(actions))

    def attempt(action):
        barrier.wait()
        try:
            action()
        except Failed:
            return False
        finally:
            connections.close_all()
        return True

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(attempt, actions))


def test_a_pause_is_a_row_that_holds_no_worker_and_the_same_run_goes_on(desk, model, paused):
    pause = paused("question")
    assert (pause.run.owner, desk.main.messages.get().pause) == (None, pause)
    assert desk.answer(pause, "The blue one").status == "succeeded"
    assert model.requests[1].last["content"].startswith("The blue one")
    with pytest.raises(Failed, match="already answered"):
        pauses.answer(pause, "The red one")


@pytest.mark.parametrize(
    ("kind", "text", "status", "turns"),
    [
        ("question", "yes", "answered", 0),
        ("approval", "Yes!", "approved", 0),
        ("approval", "no", "denied", 0),
        ("approval", "yes, but not now", "open", 1),
    ],
)
def test_typed_text_follows_the_reply_table(desk, paused, kind, text, status, turns):
    paused(kind)
    send(desk, text)
    assert (Pause.objects.get().status, Run.objects.filter(kind="chat").count()) == (status, turns)


@pytest.mark.parametrize("options", [{"shown": []}, {"may_approve": False}])
def test_yes_approves_nothing_that_the_composer_did_not_show(desk, paused, options):
    paused("approval")
    assert send(desk, "yes", **options).kind == "chat"
    assert Pause.objects.get().is_open


def test_typed_text_is_never_taken_as_a_credential_nor_stored(desk, paused):
    paused("credential")
    with pytest.raises(replies.Unclear):
        send(desk, "hunter2hunter2")
    assert Pause.objects.get().is_open and not Message.objects.filter(kind="user")


def test_with_several_waiting_the_user_is_asked_and_only_the_chosen_one_goes_on(desk, paused):
    first, second = paused("approval"), paused("approval")
    with pytest.raises(replies.Unclear) as unclear:
        send(desk, "yes")
    assert unclear.value.candidates == [first, second]
    assert desk.approve(second).status == "succeeded"
    assert desk.finish(first.run).status == "waiting"


def test_of_answers_given_at_once_exactly_one_counts(desk, model, paused):
    pk = paused("question").pk
    won = together(*(lambda n=n: pauses.answer(Pause.objects.get(pk=pk), f"Number {n}") for n in range(4)))
    desk.work()
    assert sum(won) == 1
    assert [f"Number {won.index(True)}" in request.text for request in model.requests] == [False, True]


def test_a_run_goes_on_when_the_last_pause_of_one_reply_is_settled(desk, paused):
    first, second, third = paused("question", "question", "approval").run.pauses.all()
    assert desk.approve(third).status == "waiting"
    first, second = Pause.objects.open()
    assert all(together(lambda: pauses.answer(first, "a"), lambda: pauses.answer(second, "b")))
    assert (desk.finish(third.run).status, desk.read("a")) == ("succeeded", "x")


def test_a_denial_and_its_note_reach_the_model(desk, model, paused):
    desk.deny(paused("approval"), "Use b.")
    assert "Use b." in model.requests[1].text and not (desk.workdir / "a").exists()


def test_a_pause_expires_after_three_days_and_no_sooner(paused):
    pause = paused("approval")
    pauses.expire_due(timezone.now() + timedelta(hours=71))
    assert Run.objects.get().status == "waiting"
    pauses.expire_due(timezone.now() + timedelta(hours=72))
    assert Run.objects.get().status == "expired"
    with pytest.raises(Failed, match="expired"):
        pauses.approve(pause, always=True)
    assert not pause.run.conversation.grants.exists()


def test_a_late_answer_is_refused_even_while_the_clock_is_down(paused):
    pause = paused("question")
    Pause.objects.update(expires_at=timezone.now())
    with pytest.raises(Failed, match="Too late"):
        pauses.answer(pause, "Now")


def test_cancelling_a_waiting_run_closes_its_pause(paused):
    pause = paused("question")
    runs.cancel(pause.run)
    with pytest.raises(Failed, match="run has ended"):
        pauses.answer(pause, "Now")


def test_an_answer_is_no_approval(paused):
    with pytest.raises(ValidationError):
        pauses.answer(paused("approval"), "yes")


@pytest.mark.parametrize(
    ("choice", "status", "written"),
    [
        ("Run it again", "succeeded", True),
        ("Carry on as if done", "succeeded", False),
        ("stop", "cancelled", False),
    ],
)
def test_no_side_effect_is_repeated_unasked(desk, paused, choice, status, written):
    pauses.approve(paused("approval"))
    Call.objects.update(state="intended", attempts=1)  # As a crash in mid-call leaves it.
    desk.work()
    assert desk.answer(Pause.objects.open().get(), choice).status == status
    assert (desk.workdir / "a").exists() == written


def test_denying_a_second_try_does_not_record_the_first_as_undone(desk, paused):
    pauses.approve(paused("approval"))
    Call.objects.update(state="intended", attempts=1)
    desk.write("a", "What the first try wrote")
    desk.work()
    desk.answer(Pause.objects.open().get(), "Run it again")
    desk.deny(Pause.objects.open().get())
    assert Call.objects.get().state == "unconfirmed"

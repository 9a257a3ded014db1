"""Random actions from stale copies of one run, as rival processes would hold them."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from assistant import pauses, runs
from assistant.errors import Failed
from assistant.models import Heartbeat, Pause, Run

# The design's table, written out so that a change to the code's own is noticed.
ALLOWED = {
    "queued": {"running", "failed", "cancelled"},
    "running": {"succeeded", "failed", "waiting", "queued", "cancelled"},
    "waiting": {"queued", "expired", "cancelled"},
}


def ask(run, chance):
    if runs.change(run, "running", same_lease=True, draft=""):
        call = run.steps.create(asked_at=timezone.now(), response={}).calls.create()
        for _ in range(chance.randint(1, 2)):
            pauses.open_for(run, call, Pause(kind="question", prompt="Which?"))
        runs.wait(run)


def answer(run, chance):
    if asked := list(run.pauses.all()):
        pauses.answer(chance.choice(asked[-3:]), "That")


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_actions_keeps_to_the_table_and_ends_a_run_once(bare_desk, seed):
    chance = random.Random(seed)
    owner = Heartbeat.objects.create(pid=1, born=0, seen_at=timezone.now())
    actions = [
        *[lambda run: runs.claim(run, owner), lambda run: ask(run, chance), lambda run: answer(run, chance)]
        * 6,
        lambda run: runs.end(run, chance.choice([Run.Status.SUCCEEDED, Run.Status.FAILED])),
        lambda run: pauses.expire_due(timezone.now() + timedelta(days=4)),
        runs.cancel,
    ]
    for _ in range(8):
        copies = [bare_desk.queue()]
        was = "queued"
        for _ in range(25):
            with suppress(Failed):
                chance.choice(actions)(chance.choice(copies[-3:]))
            copies.append(run := Run.objects.get(pk=copies[0].pk))
            assert run.status == was or run.status in ALLOWED.get(was, ())
            assert (run.status == "waiting") == run.pauses.filter(status="open").exists()
            assert (run.status == "running") == bool(run.owner_id)
            assert run.is_open == (run.finished_at is None)
            was = run.status
        assert run.events.filter(kind="answer").count() == run.pauses.filter(status="answered").count()
        endings = run.events.filter(text__regex="^(Succeeded|Failed|Expired|Cancelled)")
        assert endings.count() == (not run.is_open)

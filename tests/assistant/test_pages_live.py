import re

import pytest

from assistant.web import live
from assistant.web.views import runs

items = {}


@live.page
def listing():
    for name, text in items.items():
        yield live.Piece(name, "components/toast.html", {"text": text}, "list")


def follow(page, **params):
    drawing = live.Drawing(f"{page.__module__}.{page.__name__}", params)
    return live.Follower(drawing.token, drawing.shown, drawing.cursor)


@pytest.mark.parametrize(
    ("after", "swaps"),
    [
        ({"a": 1, "b": 1}, []),
        ({"a": 1, "b": 2}, ["b"]),
        ({"b": 1}, ["delete:#a"]),
        ({"c": 1, "a": 1, "b": 1}, ["afterbegin:#live-list", "c"]),
        ({"a": 1, "c": 1, "b": 1}, ["afterend:#a", "c"]),
        ({"b": 1, "a": 1}, ["delete:#a", "afterend:#b", "a"]),
    ],
)
def test_only_what_changed_is_sent(bare_desk, after, swaps):
    items.clear()
    items.update(a=1, b=1)
    follower = follow(listing)
    items.clear()
    items.update(after)
    assert re.findall(r'(?:hx-swap-oob| id)="(.+?)"', follower.catch_up()) == swaps
    assert follower.catch_up() == ""


def test_each_line_of_a_transcript_is_sent_once(desk, model):
    model.calls("ask_user", question="Which?")
    pause = desk.run_until_paused()
    follower = follow(runs.record_pieces, pk=pause.run_id, cursor=0)
    seen = pause.run.events.count()
    run = desk.answer(pause, "That one")
    sent = re.findall(r'data-seq="(\d+)"', follower.catch_up())
    assert list(map(int, sent)) == list(range(seen + 1, run.events.count() + 1))
    assert follower.catch_up() == ""


def test_a_page_whose_subject_is_deleted_says_so(desk):
    run = desk.queue()
    follower = follow(runs.record_pieces, pk=run.pk, cursor=0)
    run.delete()
    assert "has been deleted" in follower.catch_up()

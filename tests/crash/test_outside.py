"""Outside delivery in a real `serve`."""

from tests.support.bot_server import TOKEN
from tests.support.waiting import wait_for


def statuses(site):
    return [row["status"] for row in site.sql("SELECT status FROM assistant_delivery ORDER BY id")]


def test_hanging_destinations_hold_no_worker_and_a_kill_before_the_record_sends_again(new_site, hook):
    site = new_site()
    for name in ("one", "two"):  # As many as there are workers.
        site.json("destination", "add", name, stdin=hook.url(f"{name}?rto=100"))
        hook.stalls()
    site.start()
    site.plan({"seconds": 0, "text": "Tea", "action": "remind"})
    wait_for(lambda: len(hook.requests) == 2)
    site.json("heartbeat", "set", stdin=hook.url("ping", "http"))  # Its call needs a free worker.
    wait_for(lambda: {"path": "/ping"} in hook.requests)
    site.kill()
    assert statuses(site) == ["pending"] * 2
    site.start()
    wait_for(lambda: statuses(site) == ["sent"] * 2)
    assert [each["title"] for each in hook.requests if "title" in each] == ["Reminder: Tea"] * 4
    assert len(site.sql("SELECT id FROM assistant_run")) == 1
    wait_for(lambda: not site.sql("SELECT id FROM assistant_heartbeat WHERE role = 'outbox'"))


def test_a_run_pauses_is_approved_by_a_button_and_finishes_across_a_kill(
    working_site, model, bot_api, tmp_path
):
    site = working_site
    bot_api.says(site.json("telegram", "connect", "--api-url", bot_api.url, stdin=TOKEN)["code"])
    bot_api.shown("Paired.")
    model.calls("write_file", path="post.md", content="Hello")
    model.says("The post is written.")
    bot_api.stalls()
    site.plan({"seconds": 0, "text": "Write the post", "workdir": str(tmp_path)})
    first = bot_api.shown("Approval needed")
    site.kill()
    bot_api.press(first, "Approve once")  # While Nightdesk is down, on a card that it never recorded.
    site.start()
    assert bot_api.shown("The post is written.")["text"].startswith("Finished")
    assert (tmp_path / "post.md").read_text() == "Hello"
    assert (len(model.requests), TOKEN in site.output) == (2, False)

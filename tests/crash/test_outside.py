"""Outside delivery in a real `serve`."""

from tests.support.bot_server import TOKEN
from tests.support.waiting import wait_for

# In one process, since a command for each would take seconds.
SET_UP = """
from assistant import profiles
from assistant.chat.delivery import destinations
from assistant.chat.telegram import bots
from assistant.models import Profile

profiles.save(Profile(name="scripted", provider="openai-compatible", model="scripted", base_url={model!r}))
for name in ("one", "two"):  # As many as there are workers.
    destinations.store(name, "JSON", {hook!r} + name + "?rto=100")
print(bots.connect({token!r}, "UTC", {api!r}))
"""


def test_a_kill_between_sending_and_recording_loses_no_message_and_no_button_press(
    new_site, model, hook, bot_api, tmp_path
):
    site = new_site()
    bot_api.says(site.python(SET_UP.format(model=model.url, hook=hook.url(""), token=TOKEN, api=bot_api.url)))
    site.start()
    bot_api.shown("Paired.")
    model.calls("write_file", path="post.md", content="Hello")
    model.says("The post is written.")
    for server in (hook, hook, bot_api):
        server.stalls()
    site.plan({"seconds": 0, "text": "Write the post", "workdir": str(tmp_path)})
    card = bot_api.shown("Approval needed")
    wait_for(lambda: len(hook.requests) == 2)
    # Its call needs a worker, which the hanging destinations must not hold.
    site.json("heartbeat", "set", stdin=hook.url("ping", "http"))
    wait_for(lambda: {"path": "/ping"} in hook.requests)
    site.kill()
    unrecorded = "SELECT id FROM assistant_delivery WHERE pause_id IS NOT NULL AND status = 'pending'"
    assert len(site.sql(unrecorded)) == 3
    bot_api.says("")  # A sticker, while Nightdesk is down.

    site.start()
    bot_api.shown("reads only text")
    # The pause stays open until all three are sent again, or they would be withdrawn.
    wait_for(lambda: not site.sql(unrecorded))
    bot_api.press(card, "Approve once")  # On the card that Nightdesk never recorded.
    assert bot_api.shown("The post is written.")["text"].startswith("Finished")
    wait_for(lambda: not site.sql("SELECT id FROM assistant_delivery WHERE status != 'sent'"))
    titles = [each["title"].partition(":")[0] for each in hook.requests if "title" in each]
    assert titles == ["Approval needed"] * 4 + ["Finished, not checked"] * 2
    assert (tmp_path / "post.md").read_text() == "Hello"
    assert (len(site.sql("SELECT id FROM assistant_run")), len(model.requests)) == (1, 2)
    assert TOKEN not in site.output

from playwright.sync_api import expect

from tests.support.bot_server import TOKEN
from tests.support.waiting import wait_for

# The real class, so that the browser's own checks apply. It only keeps a list of what was shown.
WATCH = """
window.shown = [];
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); shown.push([title, options.body]); }
};
"""


def test_setting_up_notifications_and_answering_from_the_phone(site, page, model, hook, bot_api):
    site.use(model)
    page.context.grant_permissions(["notifications"])
    page.add_init_script(WATCH)
    page.goto(f"{site.url}/settings/")
    page.get_by_role("link", name="Notifications").click()

    page.get_by_label("Name", exact=True).fill("hook")
    page.get_by_label("Apprise URL").fill("hook")
    page.get_by_role("button", name="Add the destination").click()
    expect(page.get_by_text("Give an Apprise URL")).to_be_visible()
    page.get_by_label("Apprise URL").fill(hook.url())
    page.get_by_role("button", name="Add the destination").click()
    page.get_by_role("button", name="Test hook").click()
    expect(page.get_by_text("accepted the test message")).to_be_visible()

    page.get_by_label("Bot token").fill(TOKEN)
    page.get_by_label("Bot API address").fill(bot_api.url)
    page.get_by_role("button", name="Connect the bot").click()
    bot_api.says(page.locator("#pairing-code").inner_text())
    expect(page.get_by_text("with Owner")).to_be_visible()
    expect(page.locator("#pairing-code")).to_have_count(0)

    page.get_by_role("button", name="Turn on").click()
    expect(page.get_by_text("On in this browser")).to_be_visible()
    model.calls("ask_user", question="Which title?", choices=["Night shift"])
    site.plan({"seconds": 0, "text": "Draft"})
    expect(page).to_have_title("(1) Notifications · Nightdesk")
    assert wait_for(lambda: page.evaluate("shown")) == [["Question: Draft", "Which title?"]]

    page.get_by_role("button", name="Turn off").click()
    bot_api.press(bot_api.shown("Which title?"), "Night shift")
    expect(page).to_have_title("Notifications · Nightdesk")
    expect(page.get_by_role("listitem").filter(has_text="Finished").filter(has_text="Sent")).to_have_count(2)
    assert len(page.evaluate("shown")) == 1

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove hook").click()
    expect(page.get_by_role("button", name="Test hook")).to_have_count(0)

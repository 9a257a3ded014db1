"""The dashboard with a month of use in it: keyboard, live updates, a phone, and axe-core."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture
def full(site, page):
    """The id of a run that has a transcript."""
    return site.python("from tests.support.month import fill; print(fill().pk)").strip()


def open_live(page, url):
    page.goto(url)
    expect(page.locator("#frame")).to_have_attribute("data-connected", "")


def tab_to(page, target):
    for _ in range(80):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard never reached {target}.")


def test_no_page_breaks_an_axe_rule_or_scrolls_sideways(page, site, full):
    paths = ["/", "/chat/", "/tasks/", "/tasks/calendar/", "/tasks/11/", "/tasks/11/edit/", f"/runs/{full}/"]
    faults = []
    for path in [*paths, "/runs/?status=open", "/settings/", "/settings/notifications/"]:
        assert page.goto(site.url + path).ok
        page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
        for size, scheme in [(DESKTOP, "light"), (PHONE, "dark")]:
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            found = Axe().run(page).response["violations"]
            faults += [(path, scheme, each["id"], each["nodes"][0]["html"]) for each in found]
            if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                faults.append((path, scheme, "scrolls sideways"))
    assert faults == []


def test_by_keyboard_alone_a_task_is_found_switched_off_and_duplicated(page, site, full):
    open_live(page, f"{site.url}/tasks/")
    tab_to(page, page.get_by_role("searchbox"))
    page.keyboard.type("rent\n")
    expect(page.get_by_role("switch")).to_have_count(1)
    switch = page.get_by_role("switch", name="Pay the rent")
    tab_to(page, switch)
    page.keyboard.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("link", name="Duplicate"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_label("When", exact=True))
    page.keyboard.type("every Sunday at noon\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Pay the rent (copy)")
    expect(page.locator(".task-summary")).to_contain_text("Sunday at 12:00")


def test_on_a_phone_a_live_update_leaves_focus_text_and_scroll_alone(page, site, full):
    page.set_viewport_size(PHONE)
    open_live(page, site.url)
    note = page.get_by_label("Note for the assistant")
    note.fill("Not on a Friday")
    note.press("ArrowLeft")
    page.evaluate("scrollTo(0, 300)")
    top = note.bounding_box()["y"]

    # Both the card itself and what is above it change.
    site.sql("UPDATE assistant_pause SET detail = 'git push origin next' WHERE kind = 'approval'")
    site.json("run", "cancel", site.sql("SELECT run_id FROM assistant_pause ORDER BY id")[0]["run_id"])
    expect(page.get_by_text("git push origin next")).to_be_visible()
    expect(page.get_by_text("How did the day go?")).to_have_count(0)
    page.keyboard.type("!")
    expect(note).to_have_value("Not on a Frida!y")
    assert abs(note.bounding_box()["y"] - top) < 2

    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Settings", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")


def test_a_starter_says_what_will_pause_until_it_is_granted(page, site):
    page.goto(f"{site.url}/tasks/")
    page.get_by_role("link", name="Project summary").click()
    expect(page.locator("#preview")).to_contain_text("Every weekday at 08:00")
    writes = page.get_by_text("writes a file")
    expect(writes).to_be_visible()
    page.get_by_text("Grants", exact=True).click()
    page.get_by_label("Write files in its working directory").check()
    expect(writes).to_be_hidden()
    page.get_by_role("button", name="Save the task").click()
    page.get_by_role("button", name=re.compile("Revoke")).click()
    expect(page.get_by_text("must ask for the rest")).to_be_visible()

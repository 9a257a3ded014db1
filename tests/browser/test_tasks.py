"""The task pages in a browser, against a real `serve`."""

import re

from playwright.sync_api import expect


def new_task(page, site, text="Stretch"):
    page.goto(f"{site.url}/tasks/new/")
    page.locator("#id_text").fill(text)
    page.get_by_text("Exact schedule").click()
    return page.get_by_label("When", exact=True)


def save(page):
    page.get_by_role("button", name="Save the task").click()


def test_a_phrase_fills_the_fields_and_a_field_set_by_hand_wins(page, site):
    phrase = new_task(page, site)
    phrase.fill("every monday morning")
    preview = page.locator("#preview")
    expect(preview).to_contain_text("Morning means 08:00")
    expect(preview).to_contain_text("Europe/Berlin")
    expect(preview.get_by_role("listitem")).to_have_count(5)
    expect(page.get_by_label("Mon", exact=True)).to_be_checked()
    expect(page.get_by_label("Cron expression", exact=True)).to_be_hidden()

    page.get_by_label("Times of day").fill("07:15")
    expect(preview).to_contain_text("Monday at 07:15")
    expect(phrase).to_have_value("")
    save(page)
    expect(page.locator(".task-summary")).to_contain_text("Monday at 07:15")

    page.get_by_role("button", name="Disable").click()
    expect(page.get_by_text("Nothing is due until you enable it.")).to_be_visible()
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Delete the task").click()
    expect(page.get_by_text("No tasks yet")).to_be_visible()


def test_a_slow_answer_cannot_overwrite_newer_input_and_a_reading_is_one_click(page, site):
    phrase = new_task(page, site)
    held = []
    page.route("**/preview/", lambda route: held.append(route), times=1)
    with page.expect_request("**/preview/"):
        phrase.fill("every day at 9:00")
    page.get_by_label("Start", exact=True).fill("2040-05-01T10:00")
    held[0].continue_()
    expect(page.locator("#preview")).to_contain_text("1 May 2040")
    expect(page.get_by_label("Repeats")).to_have_value("once")

    phrase.fill("every day at 3")
    page.get_by_role("button", name=re.compile("15:00")).click()
    expect(page.get_by_label("Times of day")).to_have_value("15:00")


def test_a_reminder_saved_before_its_preview_fires_and_can_be_snoozed(page, site):
    phrase = new_task(page, site)
    phrase.fill("in 2 seconds")
    phrase.press("Enter")
    expect(page.locator(".rows")).to_contain_text("Succeeded")
    page.goto(f"{site.url}/chat/")
    page.get_by_role("button", name="Snooze 1 hour").click()
    expect(page.locator(".notice")).to_contain_text("Snoozed")
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".notice").get_by_role("button")).to_have_count(0)


def test_the_first_task_leads_to_its_live_log(page, site, model):
    site.use(model)
    hold = model.hangs("It is nine ", rest="in Berlin.")
    page.goto(site.url)
    page.get_by_role("button", name="Run the first task").click()
    page.get_by_role("link", name="Watch the live log").click()
    expect(page.get_by_role("log")).to_contain_text("It is nine")
    hold.set()
    expect(page.get_by_label("Result")).to_contain_text("It is nine in Berlin.")
    assert site.sql("SELECT zone, trigger FROM assistant_run") == [
        {"zone": "Europe/Berlin", "trigger": "schedule"}
    ]


def test_the_form_works_without_scripts(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.sign_in_url())
        new_task(page, site).fill("every day at 3")
        save(page)
        page.get_by_role("button", name=re.compile("15:00")).click()
        page.get_by_text("Exact schedule").click()
        page.get_by_label("Times of day").fill("15:30")
        save(page)
        expect(page.locator(".task-summary")).to_contain_text("Every day at 15:30")

"""A new user's first evening, against a real `serve`."""

import re

from playwright.sync_api import expect

PASSWORD = "correct horse battery"


def set_a_password(page):
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Save the password").click()


def add_a_profile(page, model):
    page.get_by_role("link", name="Add a model profile").first.click()
    page.get_by_label("Provider").select_option(label="llama.cpp")
    page.get_by_label("Server address").fill(model.url)
    page.get_by_label("Model", exact=True).fill("scripted")
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("It works.")).to_be_visible()
    expect(page.get_by_text("The server lists 2 models")).to_be_visible()


def open_section(page, name):
    page.get_by_label("Sections").get_by_role("link", name=name).click()


def test_from_the_printed_link_to_an_answer_that_survives_sigkill(site, model, visitor):
    page = visitor
    page.goto(re.search(r"http\S+/sign-in/link/\S+", site.output)[0])
    set_a_password(page)
    add_a_profile(page, model)

    hold = model.hangs("It is nine o'clock ", rest="in Berlin.")
    open_section(page, "Overview")
    page.get_by_role("button", name="Run the first task").click()
    site.wait_for_run(1, "running")
    page.goto(f"{site.url}/runs/1/")
    expect(page.get_by_role("log")).to_contain_text("It is nine")
    hold.set()
    expect(page.get_by_label("Result")).to_contain_text("It is nine o'clock in Berlin.")
    expect(page.get_by_role("log")).to_contain_text("Succeeded.")
    assert "Report the current device time and time zone" in model.requests[-1].text

    model.calls("ask_user", question="Which title?")
    model.says("Published as Spring.")
    open_section(page, "Chat")
    site.json("task", "add", "Publish draft", "--when", "in 2 seconds", "--assistant", "Publish the draft.")
    expect(page.locator("#composer")).to_contain_text("Answering: Publish draft")
    record = page.context.new_page()
    record.goto(f"{site.url}/runs/2/")

    site.kill()
    expect(page.get_by_text("The connection to Nightdesk is lost")).to_be_visible()
    site.start()
    expect(page.get_by_text("The connection to Nightdesk is lost")).to_be_hidden()

    page.get_by_role("textbox", name="Message", exact=True).fill("Spring")
    page.keyboard.press("Enter")
    expect(page.locator(".notice").last).to_contain_text("Published as Spring.")
    expect(page.get_by_role("link", name="1 waiting")).to_have_count(0)
    assert "Spring" in model.requests[-1].last["content"]
    assert [row["status"] for row in site.sql("SELECT status FROM assistant_run")] == ["succeeded"] * 2

    # The record was open throughout, and has each line once.
    lines = site.sql("SELECT text FROM assistant_event WHERE run_id = 2 ORDER BY seq")
    expect(record.locator(".event-text")).to_have_text([line["text"] for line in lines])

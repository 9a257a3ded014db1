import pytest
from playwright.sync_api import expect


@pytest.fixture
def chat(site, model, page):
    site.use(model)
    page.goto(f"{site.url}/chat/")
    expect(page.locator("[data-connected]")).to_be_attached()
    return page


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def start_task(site, title, *flags):
    task = site.json("task", "add", title, "--when", "in 90 minutes", "--assistant", "Do it.", *flags)
    return site.json("task", "run", task["id"])["id"]


def ask(site, model, page, title, question):
    model.calls("ask_user", question=question)
    run = start_task(site, title)
    expect(page.get_by_label(f"Question from {title}")).to_be_visible()
    return run


def pauses(site):
    return [(row["status"], row["answer"]) for row in site.sql("SELECT * FROM assistant_pause ORDER BY id")]


def test_a_reply_shows_as_it_arrives_and_then_once(chat, model):
    hold = model.hangs("The **first** half, ", rest="and the rest.")
    say(chat, "Hello")
    expect(chat.locator("[aria-busy] .prose strong")).to_have_text("first")
    expect(box(chat)).to_have_value("")
    hold.set()
    expect(chat.get_by_role("button", name="Stop")).to_have_count(0)
    expect(chat.locator(".from-assistant .prose")).to_have_text(["The first half, and the rest."])


def test_stop_ends_a_reply(chat, model):
    model.hangs("Thinking it over ")
    say(chat, "Hello")
    expect(chat.get_by_text("Thinking it")).to_be_visible()
    chat.get_by_role("button", name="Stop").click()
    expect(chat.get_by_text("No reply: cancelled")).to_be_visible()


def test_a_pause_that_arrives_mid_sentence_captures_nothing(chat, site, model):
    box(chat).fill("What is the")
    ask(site, model, chat, "Publish draft", "Which title?")
    expect(chat.locator("#composer")).not_to_contain_text("Answering")
    box(chat).press("Enter")
    expect(chat.locator(".from-user")).to_contain_text("What is the")
    expect(chat.locator("#composer")).to_contain_text("Answering: Publish draft")
    assert pauses(site) == [("open", "")]


def test_one_click_makes_an_answer_a_chat_turn(chat, site, model):
    run = ask(site, model, chat, "Publish draft", "Which title?")
    chat.locator("#composer").get_by_label("Chat instead").check()
    say(chat, "Unrelated")
    expect(chat.locator(".from-user")).to_contain_text("Unrelated")
    expect(box(chat)).to_have_value("")
    say(chat, "Spring")
    assert site.wait_for_run(run, "succeeded")
    assert pauses(site) == [("answered", "Spring")]


def test_with_several_waiting_the_user_picks_one_and_need_not_retype(chat, site, model):
    ask(site, model, chat, "First", "Which colour?")
    chat.get_by_label("Your answer").fill("Half typed")
    second = ask(site, model, chat, "Second", "Which size?")
    expect(chat.get_by_role("link", name="2 waiting")).to_be_visible()
    say(chat, "Large")
    chat.get_by_role("button", name="Second: Which size?").click()
    site.wait_for_run(second, "succeeded")
    assert pauses(site) == [("open", ""), ("answered", "Large")]
    expect(chat.get_by_role("link", name="1 waiting")).to_be_visible()
    expect(chat.get_by_label("Your answer")).to_have_value("Half typed")


def test_a_late_answer_says_so_and_keeps_the_text(chat, site, model):
    run = ask(site, model, chat, "Publish draft", "Which title?")
    box(chat).fill("Spring")
    site.json("run", "cancel", run)
    expect(chat.get_by_text("The run ended before this was answered.")).to_be_visible()
    box(chat).press("Enter")
    expect(chat.get_by_role("alert")).to_contain_text("Too late")
    chat.get_by_role("button", name="Send as a chat message").click()
    expect(chat.locator(".from-user")).to_contain_text("Spring")


def test_a_refused_action_says_why(chat):
    chat.get_by_role("link", name="Settings").click()
    chat.get_by_label("Name").fill("not a name")
    chat.get_by_label("Value").fill("long enough")
    chat.get_by_role("button", name="Store the secret").click()
    expect(chat.locator(".toast")).to_contain_text("letters, digits and underscores")
    expect(chat.get_by_label("Value")).to_have_value("long enough")


def test_a_credential_and_an_approval_are_given_in_their_cards(chat, site, model, tmp_path):
    model.calls("write_file", path="a.txt", content="[secret:TOKEN]", secrets=["TOKEN"])
    run = start_task(site, "Deploy", "--workdir", tmp_path)
    chat.get_by_label("Value of TOKEN").fill("hunter2-hunter2")
    chat.get_by_role("button", name="Store the secret").click()
    chat.get_by_role("button", name="Always allow").click()
    expect(chat.get_by_text("You approved it from then on.")).to_be_visible()
    site.wait_for_run(run, "succeeded")
    assert (tmp_path / "a.txt").read_text() == "hunter2-hunter2"
    assert "hunter2" not in chat.content()


def test_on_a_phone_the_open_conversation_is_named_in_full_among_many(page, site):
    site.python("from assistant.chat.conversations import create; [create(f'Trip {n}') for n in range(12)]")
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(f"{site.url}/chat/7/")
    current = page.locator(".chats [aria-current]")
    expect(current).to_be_in_viewport(ratio=0.99)
    assert current.evaluate("link => link.scrollWidth <= link.clientWidth")


def test_signing_out_in_one_tab_closes_the_others(chat, site):
    other = chat.context.new_page()
    other.goto(site.url)
    other.get_by_role("button", name="Sign out").click()
    expect(chat.get_by_role("heading", name="Sign in")).to_be_visible()

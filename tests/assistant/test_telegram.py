import time
from datetime import timedelta
from itertools import count, pairwise

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from assistant import pauses, runs, vault
from assistant.chat import notices
from assistant.chat.delivery import letters
from assistant.chat.telegram import bots, cards, styles
from assistant.models import Bot, Delivery, Message, Pause, Run, Secret
from scheduler import snoozes
from tests.support.bot_server import OWNER, TOKEN, refusal
from tests.support.waiting import wait_for

STRANGER = 42


def card_for(telegram, pause):
    """Its message, once Nightdesk has recorded the id that a reply will quote."""
    sent = wait_for(lambda: pause.deliveries.filter(status="sent").last())
    return next(dict(each) for each in telegram.messages if each["message_id"] == sent.message_id)


def ask(desk, model, telegram, question="Which title?", **options):
    model.calls("ask_user", question=question, **options)
    pause = desk.run_until_paused()
    return pause, card_for(telegram, pause)


def approval(desk, model, telegram, content="new line"):
    model.calls("write_file", path="a.txt", content=content)
    pause = desk.run_until_paused()
    return pause, card_for(telegram, pause)


def state(pause):
    pause.refresh_from_db()
    return pause.status, pause.answer


def turns():
    return list(Run.objects.filter(kind="chat").values_list("instruction", flat=True))


def part(message, entity):
    start = entity["offset"] * 2
    return message["text"].encode("utf-16-le")[start : start + entity["length"] * 2].decode("utf-16-le")


@pytest.mark.parametrize(("token", "cause"), [("hello", "not a bot token"), ("1:" + "a" * 30, "not know")])
def test_a_bad_token_is_refused_and_not_stored(bare_desk, bot_api, token, cause):
    outcome = bare_desk.cli("telegram", "connect", "--api-url", bot_api.url, stdin=token)
    assert (outcome.code, cause in outcome.stderr, Secret.objects.exists()) == (2, True, False)


def test_the_token_is_redacted_and_no_named_secret(desk, unpaired):
    assert vault.redact(f"/bot{TOKEN}/getMe") == "/bot[secret:delivery/to/telegram]/getMe"
    assert not Secret.objects.named().exists()


def test_the_code_pairs_one_private_chat_once_and_everyone_else_is_ignored(desk, model, unpaired):
    model.calls("ask_user", question="Which title?", choices=["A"])
    pause = desk.run_until_paused()
    unpaired.says("/start WRONGCODE234", user=STRANGER)
    unpaired.says(unpaired.code, chat={"id": -5, "type": "group"})
    unpaired.wait_until_read()
    assert (Bot.objects.get().chat_id, unpaired.messages) == (None, [])
    unpaired.says(f" {unpaired.code.lower()}\n")
    card = unpaired.shown("Which title?")
    unpaired.says(f"/start {unpaired.code}", user=STRANGER)
    unpaired.says("A", user=STRANGER, quoting=card)
    unpaired.press(card, "A", user=STRANGER)
    unpaired.wait_until_read()
    assert (Bot.objects.get().chat_id, state(pause), turns(), unpaired.toasts) == (
        OWNER,
        ("open", ""),
        [],
        {},
    )
    assert {each["chat_id"] for each in unpaired.messages} == {OWNER}


def test_an_expired_code_pairs_nobody(unpaired):
    Bot.objects.update(code_expires_at=timezone.now() - timedelta(seconds=1))
    unpaired.says(unpaired.code)
    unpaired.wait_until_read()
    assert Bot.objects.get().chat_id is None


def test_a_new_code_shuts_out_the_old_chat(desk, model, telegram):
    pause, card = approval(desk, model, telegram)
    assert desk.cli("telegram", "pair", "--json").json["paired"] is False
    telegram.press(card, "Approve once")
    telegram.wait_until_read()
    notices.post(desk.main, "News", "")
    assert (state(pause), Delivery.objects.count()) == (("open", ""), 0)


def test_an_approval_is_shown_whole_and_a_button_approves_it_once(desk, model, telegram):
    pause, card = approval(desk, model, telegram, "😀 <b>*x*</b> & _y_")
    assert [part(card, each) for each in card["entities"]] == ["Approval needed: Job", pause.detail.rstrip()]
    assert ("parse_mode" in card, card["link_preview_options"]) == (False, {"is_disabled": True})
    assert "“Always allow” covers, for this task only" in card["text"]
    assert telegram.toast_for(card, "Approve once") == "Approved."
    assert "already approved" in telegram.toast_for(card, "Deny")
    assert telegram.closed(card).endswith("Approved.")
    assert desk.finish(pause.run).status == "succeeded"
    assert (desk.read("a.txt"), pause.run.conversation.grants.count()) == ("😀 <b>*x*</b> & _y_", 0)


def test_always_allow_adds_the_grant(desk, model, telegram):
    pause, card = approval(desk, model, telegram)
    telegram.toast_for(card, "Always allow")
    assert [grant.name for grant in pause.run.conversation.grants.all()] == pause.grants


def test_an_approval_too_long_to_show_gets_no_button_and_no_yes(desk, model, telegram):
    pause, card = approval(desk, model, telegram, "😀" * 2100)
    assert (telegram.buttons(card), card["text"].endswith(cards.TOO_LONG)) == ({}, True)
    telegram.says("yes", quoting=card)
    wait_for(lambda: telegram.messages[-1]["text"] == cards.TOO_LONG)
    assert state(pause) == ("open", "")
    telegram.says("No.", quoting=card)
    assert telegram.closed(card).endswith("Denied.")


def test_a_choice_is_a_button_and_a_quoted_reply_answers_only_its_question(desk, model, telegram):
    long = "Überlänge " * 20 + "end"
    first, first_card = ask(desk, model, telegram, "First?", choices=["Short", long])
    second, second_card = ask(desk, model, telegram, "Second?")
    telegram.says("Night shift", quoting=second_card)
    assert telegram.closed(second_card).endswith("Answered: Night shift")
    assert (state(first), state(second)) == (("open", ""), ("answered", "Night shift"))
    telegram.says("Day shift", quoting=second_card)
    telegram.shown("Only the first answer counts")
    assert f"2. {long}" in first_card["text"]
    telegram.toast_for(first_card, list(telegram.buttons(first_card))[1])
    assert (state(first), turns()) == (("answered", long), [])


def test_a_quoted_number_picks_the_choice_that_the_card_numbered(desk, model, telegram):
    pause, card = ask(desk, model, telegram, choices=["The hall, which has room for everyone", "The attic"])
    assert "2. The attic" in card["text"]
    telegram.says(" 2. ", quoting=card)
    telegram.closed(card)
    assert state(pause) == ("answered", "The attic")
    assert cards.choice_numbered(Pause(choices=["Few", "Many"]), "2") is None


def test_loose_text_is_offered_as_the_answer_and_never_taken(desk, model, telegram):
    pause, _ = ask(desk, model, telegram)
    telegram.says("What time is it?")
    offer = telegram.shown("What time is it?")
    assert (offer["text"].startswith("Use as the answer?"), state(pause), turns()) == (True, ("open", ""), [])
    telegram.toast_for(offer, "Send as a chat message")
    assert telegram.toast_for(offer, "Use as the answer") == "This card is closed."
    assert (state(pause), turns()) == (("open", ""), ["What time is it?"])
    telegram.says("Night shift")
    telegram.toast_for(telegram.shown("Night shift"), "Use as the answer")
    assert state(pause) == ("answered", "Night shift")


def test_a_loose_yes_with_two_waiting_asks_which(desk, model, telegram):
    (question, _), (write, _) = ask(desk, model, telegram), approval(desk, model, telegram)
    telegram.says("Yes!")
    offer = telegram.shown("Use as the answer?")
    assert Pause.objects.open().count() == 2
    telegram.toast_for(offer, "Answer 2")
    assert (state(question), state(write)) == (("open", ""), ("approved", ""))


def test_other_text_is_a_chat_turn_and_only_its_reply_comes_back(desk, model, telegram):
    model.says("For the browser.")
    desk.chat("Typed in the browser")
    model.says("For the phone.")
    telegram.says("Hello")
    telegram.says("")
    telegram.shown("reads only text")
    desk.work()
    telegram.shown("For the phone.")
    assert [each.text for each in desk.main.messages.order_by("pk")][2:] == ["Hello", "For the phone."]
    assert not any("browser" in each["text"] for each in telegram.messages)


def test_a_turn_from_the_browser_that_is_answered_here_sends_its_reply_once(desk, model, telegram):
    model.calls("ask_user", question="Which title?", choices=["A"])
    model.calls("ask_user", question="Which day?")
    model.says("It is planned.")
    run = desk.chat("Typed in the browser")
    telegram.toast_for(card_for(telegram, run.pauses.get()), "A")
    card = card_for(telegram, desk.finish(run).pauses.get(status="open"))
    telegram.says("Monday", quoting=card)
    telegram.closed(card)
    desk.work()
    telegram.shown("It is planned.")
    assert run.deliveries.filter(pause=None).count() == 1


def test_an_update_seen_twice_acts_once_and_a_lower_number_is_still_read(telegram):
    update = telegram.says("Hello")
    telegram.wait_until_read()
    telegram.script["getUpdates"].append((200, {"ok": True, "result": [update]}))
    telegram.says("/help")
    wait_for(lambda: not telegram.script["getUpdates"])
    telegram.hang_up()
    wait_for(lambda: telegram.calls[-1][0] == "getUpdates" and "offset" not in telegram.calls[-1][1])
    telegram.update_ids = count(3)  # As after a quiet week.
    telegram.says("Again")
    telegram.wait_until_read()
    assert turns() == ["Hello", "Again"]


def test_an_answer_or_a_cancel_elsewhere_closes_the_card(desk, model, telegram):
    (first, first_card), (second, second_card) = (ask(desk, model, telegram, choices=["A"]) for _ in "12")
    pauses.answer(first, "From the browser")
    assert telegram.closed(first_card).endswith("Answered: From the browser")
    runs.cancel(second.run)
    assert telegram.closed(second_card).endswith("Cancelled.")


def test_a_reminder_has_snooze_and_done(desk, telegram):
    task = desk.cli("task", "add", "Tea", "--when", "every day at 9:00", "--remind", "Brew.", "--json").json
    first, second = (
        Run.objects.get(pk=desk.cli("task", "run", task["id"], "--json").json["id"]) for _ in "12"
    )
    wait_for(lambda: second.deliveries.filter(status="sent").exists())
    first_card, second_card = map(dict, telegram.messages[-2:])
    telegram.toast_for(first_card, "Snooze 1 hour")
    assert "Snoozed until" in telegram.closed(first_card)
    assert timedelta(minutes=59) < first.snooze.until - timezone.now() <= timedelta(hours=1)
    assert "Done" in telegram.buttons(second_card)
    snoozes.mark_done(second)
    assert telegram.closed(second_card).endswith("Done.")


def test_a_secret_is_never_asked_for_or_taken(desk, model, telegram):
    model.calls("run_command", command="true", secrets=["BLOG_TOKEN"])
    pause = desk.run_until_paused(allow=["secret:BLOG_TOKEN"])
    card = card_for(telegram, pause)
    assert (pause.kind, cards.NO_SECRETS in card["text"]) == ("credential", True)
    telegram.says("hunter2-hunter2", quoting=card)
    telegram.says("hunter2-hunter2")
    telegram.wait_until_read()
    assert Delivery.objects.filter(text__startswith="Not passed on").count() == 2
    assert "hunter2" not in str([list(table.objects.values()) for table in (Delivery, Message, Run, Pause)])
    assert (vault.find("BLOG_TOKEN"), telegram.toast_for(card, "Deny")) == (None, "Denied.")


def test_long_text_is_cut_and_keeps_its_link(desk, telegram, settings):
    settings.PUBLIC_URL = "https://desk.example.org"
    notices.post(desk.main, "Long", f"`{'😀' * 5000}` **lost**")
    message = telegram.shown("Long")
    assert message["text"].endswith(f"😀{letters.CUT}\n\nhttps://desk.example.org/")
    assert [set(part(message, each)) for each in message["entities"]] == [set("Long"), {"😀"}]


REPORT = """# 😀 News
**Two `new` _items_** in [the feed](https://example.org/a), <https://example.org/b> and <b>

1. ~~One~~
   - snake_case_name
2. Two

| Name | Size |
|---|---|
| a | 2 * 3 |

```sh
echo **x**
```"""


def test_a_results_markdown_becomes_entities(bare_desk):
    message = cards.message(Delivery(heading="Digest *1*", text=REPORT))
    assert message["text"] == (
        "Digest *1*\n😀 News\n\nTwo new items in the feed (https://example.org/a), "
        "https://example.org/b and <b>\n\n1. One\n  • snake_case_name\n2. Two"
        "\n\nName | Size\na | 2 * 3\n\necho **x**"
    )
    styled = {}
    for each in message["entities"]:
        styled.setdefault(each["type"], []).append(part(message, each))
    assert styled == {
        "bold": ["Digest *1*", "😀 News", "Two ", "items", "Name", "Size"],
        "code": ["new"],
        "italic": ["items"],
        "strikethrough": ["One"],
        "pre": ["echo **x**"],
    }


def test_only_what_pages_show_as_markdown_is_rendered_and_never_into_a_secret(bare_desk):
    vault.store("TOKEN", "hunter2-hunter2")
    for card in (
        Delivery(heading="H", text="rm *a*", tone="bad"),
        Delivery(heading="H", text="rm *a*", run=Run(kind="reminder")),
        Delivery(heading="H", text="rm *a*", pause=Pause(kind="approval")),
        Delivery(heading="H", text="hunter2-**hunter2**"),
        Delivery(heading="H", text="[all]: markup"),
    ):
        assert cards.message(card)["text"] == f"H\n{card.text}"


MARKUP = [*"*`[|\n 😀x", "**", "```\n", "~~", "# ", "- ", "1. ", "> ", "](u)", "\n\n"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=40).map("".join))
def test_any_markdown_keeps_its_words_and_gives_entities_that_telegram_allows(markdown):
    text, entities = styles.render(markdown)
    assert text.count("😀") == markdown.count("😀") or "```" in markdown  # A fence's first line is dropped.
    assert all(part({"text": text}, each).strip() for each in entities)
    for before, after in pairwise(entities):
        nests = {before["type"], after["type"]}.isdisjoint({"code", "pre"})
        assert before["offset"] + before["length"] <= after["offset"] or nests


def test_retry_after_holds_the_whole_chat_and_uses_up_no_try(desk, telegram):
    wait_for(lambda: not Delivery.objects.pending().exists())
    telegram.script["sendMessage"].append(refusal(429, "Too Many Requests: retry after 1", retry_after=1))
    began = time.monotonic()
    notices.post(desk.main, "First", "")
    notices.post(desk.main, "Second", "")
    telegram.shown("Second")
    assert time.monotonic() - began >= 1
    assert [each["text"] for each in telegram.messages[1:]] == ["First", "Second"]
    assert not Delivery.objects.filter(attempts__gt=0).exists()


def test_polling_reports_lasting_trouble_and_recovers(desk, telegram):
    telegram.script["getUpdates"] += [(502, b"<html>"), *[refusal(409, "Conflict")] * 10_000]
    telegram.says("/help")
    assert "Another program" in wait_for(lambda: bots.current().problem)
    telegram.script["getUpdates"].clear()
    wait_for(lambda: not bots.current().problem)
    telegram.says("Hello")
    assert wait_for(turns) == ["Hello"]

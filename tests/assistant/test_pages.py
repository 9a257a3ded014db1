import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assistant import plugins, vault
from assistant.agent import grants
from assistant.chat import conversations, notices
from assistant.models import Conversation, Pause, Profile, Run
from assistant.web import markdown


def post(owner, name, pk, /, **data):
    return owner.post(reverse(name, args=[pk]), data, headers={"HX-Request": "true"})


def question(desk, model, text="Which title?", **options):
    model.calls("ask_user", question=text, **options)
    return desk.run_until_paused()


def approval(desk, model):
    model.calls("write_file", path="a.txt", content="new line")
    return desk.run_until_paused()


def test_with_no_profile_the_overview_offers_one(owner):
    html = owner.get("/").text
    assert "Add a model profile" in html
    assert "Reminders work without" in html


@pytest.mark.parametrize("path", ["/", "/chat/", "/runs/", "/settings/", "/settings/profiles/new/"])
def test_every_page_counts_what_waits_and_says_what_is_down(desk, model, owner, path):
    question(desk, model)
    html = owner.get(path, follow=True).text
    assert "1 waiting" in html
    assert "Not running: the clock" in html


@pytest.mark.parametrize("path", ["/", "/chat/", "/runs/", "/runs/?kind=chat"])
def test_more_rows_take_no_more_queries(desk, model, owner, path):
    def grow_and_count():
        question(desk, model)
        notices.post(desk.main, "Done", "Text", run=desk.run())
        desk.chat("Hello")
        with CaptureQueriesContext(connection) as queries:
            owner.get(path, follow=True)
        return len(queries)

    assert grow_and_count() >= max(grow_and_count(), grow_and_count())


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[click](javascript:alert(1))",
        "[click](data:text/html,x)",
        "![tracker](https://example.org/a.png)",
        "| a |\n|--:|\n| b |",
    ],
)
def test_markdown_runs_nothing_and_fetches_nothing(text):
    html = markdown.to_html(text)
    assert not any(part in html for part in ("<script", "<img", 'href="javascript', 'href="data', "style="))


def test_text_from_a_model_stays_text_on_every_page(desk, model, owner):
    pause = question(desk, model, "<b hx-get=/>?", choices=['"><b hx-get=/>'])
    model.says("<b hx-get=/>")
    run = desk.chat("<b hx-get=/>")
    for path in ("/", "/chat/", "/runs/?kind=chat", run.get_absolute_url(), pause.run.get_absolute_url()):
        html = owner.get(path, follow=True).text
        assert "&lt;b hx-get" in html
        assert "<b hx-get" not in html


def test_a_second_answer_says_so(desk, model, owner):
    pause = question(desk, model)
    assert post(owner, "pause-answer", pause.pk, text="Spring").status_code == 200
    second = post(owner, "pause-answer", pause.pk, text="Autumn")
    assert second.status_code == 422
    assert "Only the first answer counts" in second["HX-Trigger"]


def test_an_approval_shows_the_change_and_what_always_covers(desk, model, owner):
    pause = approval(desk, model)
    html = owner.get("/").text
    assert '<span class="added">+new line' in html
    assert f"Write the file {desk.workdir}/a.txt" in html
    Pause.objects.update(detail="To buy:\n- milk")
    assert '<span class="same">- milk' in owner.get("/").text
    post(owner, "pause-deny", pause.pk, note="Not today")
    assert "Not today" in owner.get("/chat/", follow=True).text


@pytest.mark.parametrize(("text", "status"), [("Yes!", "approved"), ("no", "denied"), ("yes, but", "open")])
def test_only_a_plain_yes_or_no_in_the_composer_settles_an_approval(desk, model, owner, text, status):
    pause = approval(desk, model)
    post(owner, "conversation-send", desk.main.pk, text=text, shown=pause.pk)
    pause.refresh_from_db()
    assert pause.status == status


def test_the_composer_never_takes_a_secret(desk, model, owner):
    model.calls("write_file", path="a", content="[secret:TOKEN]", secrets=["TOKEN"])
    pause = desk.run_until_paused(allow=["write", "secret:TOKEN"])
    response = post(owner, "conversation-send", desk.main.pk, text="hunter2", shown=pause.pk)
    assert "Not sent" in response.text
    assert "hunter2" not in response.text
    assert not vault.find("TOKEN")
    assert not Run.objects.filter(kind="chat")


def test_the_composer_cannot_answer_another_conversations_pause(desk, model, owner):
    pause = question(desk, model)
    other = conversations.create("Other")
    for shown in (pause.pk, "9" * 30):
        response = post(owner, "conversation-send", other.pk, text="x", shown=shown)
        assert "no longer in this conversation" in response.text


def test_a_long_chat_shows_its_newest_messages_and_every_open_card(desk, model, owner):
    question(desk, model, "An old question?")
    for number in range(60):
        notices.post(desk.main, f"Notice {number}.", "")
    url = desk.main.get_absolute_url()
    html = owner.get(url).text
    assert "An old question?" in html
    assert "Notice 10." in html
    assert "Notice 9." not in html
    assert "Notice 0." in owner.get(url, {"limit": 100}).text


def test_an_app_can_add_controls_to_a_notice(desk, owner, monkeypatch):
    monkeypatch.setattr(plugins, "notice_controls", [lambda message: f"<i>{message.pk}</i>"])
    notices.post(desk.main, "Tea", "")
    assert f"<i>{desk.notices()[0].pk}</i>" in owner.get("/chat/", follow=True).text


def test_a_scope_has_no_chat_page(desk, owner):
    assert owner.get(desk.queue().conversation.get_absolute_url()).status_code == 404


def test_a_conversation_is_renamed_archived_and_deleted_after_saying_what_moves(desk, owner):
    owner.post("/chat/new/", {"title": "Trip"})
    chat = Conversation.objects.get(title="Trip")
    notices.post(chat, "Pack", "")
    post(owner, "conversation-rename", chat.pk, title="Holiday")
    assert post(owner, "conversation-rename", chat.pk, title="\0").status_code == 422
    post(owner, "conversation-archive", chat.pk, archived=1)
    chat.refresh_from_db()
    assert (chat.title, chat.archived) == ("Holiday", True)
    assert "1 notice" in owner.get(reverse("conversation-manage", args=[chat.pk])).text
    post(owner, "conversation-delete", chat.pk)
    assert [notice.heading for notice in desk.notices()] == ["Pack"]
    assert post(owner, "conversation-delete", desk.main.pk).status_code == 422


def test_a_chats_grant_can_be_revoked(desk, owner):
    grants.add(desk.main, ["secret:A", "secret:B"])
    assert "Use the secret A" in owner.get(reverse("conversation-manage", args=[desk.main.pk])).text
    post(owner, "conversation-revoke", desk.main.pk, name="secret:A")
    assert grants.held_by(desk.main) == {"secret:B"}


def test_a_failed_run_leads_with_its_error_and_can_be_retried(desk, model, owner):
    model.fails(400, "No such model.")
    run = desk.chat("Hello")
    html = owner.get(run.get_absolute_url()).text
    assert html.index("No such model.") < html.index("Transcript") < html.index("Lateness")
    assert post(owner, "run-retry", run.pk)["HX-Redirect"] == desk.main.get_absolute_url()
    post(owner, "run-cancel", Run.objects.open().get().pk)
    assert Run.objects.latest("pk").status == "cancelled"


@pytest.mark.parametrize(("cookie", "zone"), [("Asia%2FTokyo", "Asia/Tokyo"), ("../etc", "Africa/Accra")])
def test_a_chat_turn_is_in_the_browsers_zone_or_else_the_machines(desk, owner, monkeypatch, cookie, zone):
    monkeypatch.setattr("assistant.zones.machine", lambda: "Africa/Accra")
    owner.cookies["nightdesk_zone"] = cookie
    post(owner, "conversation-send", desk.main.pk, text="Hello")
    assert Run.objects.get().zone == zone


def test_a_key_or_secret_is_never_shown_again(owner):
    form = {"provider": "openrouter", "model": "m", "key": "sk-very-private"}
    pages = [owner.post("/settings/profiles/new/", {**form, "base_url": "nonsense"})]
    assert "base_url" in pages[0].context["form"].errors
    owner.post("/settings/profiles/new/", form)
    owner.post("/settings/secrets/", {"name": "TOKEN", "value": "also-very-private"})
    profile = Profile.objects.get(name="openrouter", base_url="https://openrouter.ai/api/v1")
    paths = [
        "/settings/",
        f"/settings/profiles/{profile.pk}/",
        f"/admin/assistant/profile/{profile.pk}/change/",
    ]
    for response in [*pages, *map(owner.get, paths)]:
        assert response.status_code == 200
        assert "very-private" not in response.text
        assert profile.key.sealed not in response.text
    assert post(owner, "secret-remove", profile.key_id).status_code == 404


def test_a_renamed_profile_frees_its_old_name(owner):
    form = {"provider": "openai", "model": "m", "name": "work", "key": "sk-very-private"}
    owner.post("/settings/profiles/new/", form)
    owner.post(reverse("profile-edit", args=[Profile.objects.get().pk]), {**form, "name": "old", "key": ""})
    owner.post("/settings/profiles/new/", form)
    assert [(each.name, bool(each.key)) for each in Profile.objects.all()] == [("old", True), ("work", True)]


def test_a_saved_profile_is_tested_once(owner):
    owner.post("/settings/profiles/new/", {"provider": "ollama", "model": "m"})
    assert 'hx-trigger="click, load"' in owner.get("/settings/").text
    assert 'hx-trigger="click, load"' not in owner.get("/settings/").text


def test_the_admin_lists_no_secret_or_user(owner):
    for path in ("assistant/secret", "auth/user", "auth/group"):
        assert owner.get(f"/admin/{path}/").status_code == 404


def test_the_admin_cancels_a_run_but_cannot_edit_one(desk, model, owner):
    pause = question(desk, model)
    change = f"/admin/assistant/run/{pause.run_id}/change/"
    assert "Which title?" in owner.get(change).text
    assert owner.post(change, {"status": "succeeded"}).status_code == 403
    owner.post("/admin/assistant/run/", {"action": "cancel", "_selected_action": pause.run_id})
    pause.refresh_from_db()
    assert (pause.run.status, pause.status) == ("cancelled", "cancelled")

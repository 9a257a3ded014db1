"""Four everyday jobs, each from its set-up to its notice, against a real `serve`."""

import shutil
import sys

import pytest
from playwright.sync_api import expect

from processes import sandbox
from tests.support import mcp_server
from tests.support.git_remote import GitRemote, git
from tests.support.waiting import wait_for

pytestmark = [
    pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem()),
    pytest.mark.skipif(not shutil.which("git"), reason="git is not installed."),
]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    with GitRemote(tmp_path) as remote:
        remote.check_out(folder := tmp_path / "project")
        git(folder, "config", "user.name", "Test")
        git(folder, "config", "user.email", "test@example.org")
        (folder / "draft.md").write_text("status: draft\nSpring is here.\n")
        remote.folder = folder
        yield remote


def ask_in_chat(page, site, model, text, **task):
    """Returns once the user has confirmed the card, and the chat turn has ended."""
    model.calls("schedule_task", **task)
    model.says("It is scheduled.")
    page.goto(f"{site.use(model).url}/chat/")
    page.get_by_role("textbox", name="Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve once").click()
    expect(page.get_by_text("It is scheduled.")).to_be_visible()


def fire(site):
    """Run the task now, and return its run once that has ended or paused."""
    newest = site.sql("SELECT coalesce(max(id), 0) AS id FROM assistant_run")[0]["id"]
    # Not always 1: on PostgreSQL the rehearsal for an approval uses up an id.
    task = site.sql("SELECT min(id) AS id FROM scheduler_task")[0]["id"]
    assert site.json("task", "run", task)["id"] == newest + 1
    return site.wait_for_run(newest + 1)


def test_a_morning_summary_reads_files_and_the_log_with_no_pause(site, model, page, project):
    task = {"title": "Summary", "when": "every morning", "workdir": str(project.folder)}
    ask_in_chat(page, site, model, "Every morning, summarize this project", assistant="Summarize.", **task)
    model.calls_together(
        ("list_files", {}),
        ("read_file", {"path": "draft.md"}),
        ("run_command", {"command": "git log --format=subject:%s"}),
    )
    model.says("One commit, and a draft about spring.")
    run = fire(site)
    assert run["status"] == "succeeded"
    assert all(part in model.requests[-1].text for part in ("draft.md (", "Spring is here", "subject:Begin"))
    expect(page.locator(".notice").last).to_contain_text("a draft about spring")
    page.goto(f"{site.url}/runs/{run['id']}/")
    expect(page.locator(".receipts li")).to_have_count(1)
    expect(page.get_by_text("Finished, not checked")).to_be_visible()


def test_publishing_pauses_for_the_token_and_for_approval_and_is_verified(site, model, page, project):
    push = "git commit -qam Publish && git push -q && date > published"
    git(project.folder, "add", "draft.md")
    step = {"text": "Publish", "deliverable": "file:published"}
    model.calls("update_todo", steps=[step | {"status": "in_progress"}])
    model.calls("edit_file", path="draft.md", old="status: draft", new="status: live")
    model.calls("run_command", command=push, write=True, network=True, secrets=["GIT_TOKEN"])
    model.calls("update_todo", steps=[step | {"status": "done"}])
    model.says("It is live.")
    flags = ["--workdir", project.folder, "--allow", "write", "--check", "git diff --quiet origin/main"]
    site.use(model).json(
        "task", "add", "Publish", "--when", "in 2 seconds", "--assistant", "Publish.", *flags
    )
    site.wait_for_run(1, "waiting")

    page.goto(f"{site.url}/runs/1/")
    expect(page.locator(".todo-step")).to_contain_text("In progress")
    page.locator(".pause input[type=password]").fill(project.token)
    page.keyboard.press("Enter")
    expect(page.locator(".pause").last).to_contain_text(push)
    assert project.log() == ["Begin"]
    page.get_by_role("button", name="Approve once").click()

    expect(page.get_by_label("Result")).to_contain_text("It is live.")
    expect(page.locator(".page-head")).to_contain_text("Verified")
    expect(page.locator(".todo-step > summary")).to_contain_text("Verified")
    expect(page.locator(".receipts li").last).to_contain_text("published")
    assert git(project.path, "show", "main:draft.md").startswith("status: live")
    assert project.token not in page.content()
    assert not any(project.token.encode() in request.raw for request in model.requests)


def test_a_weekday_check_is_silent_until_it_fails_and_then_mails_once(site, model, page, files, smtp):
    page.goto(f"{site.url}/settings/servers/")
    page.get_by_label("SMTP server").fill("127.0.0.1")
    page.get_by_label("Port").fill(str(smtp.port))
    page.get_by_label("From address").fill("desk@example.org")
    page.get_by_role("button", name="Save the mail server").click()
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_text("Nothing was sent.")).to_be_visible()
    task = {
        "title": "Site",
        "when": "every weekday",
        "notify": "failure",
        "allow": ["email", "web:127.0.0.1"],
    }
    ask_in_chat(page, site, model, "Every weekday, check this", assistant="Check the site.", **task)

    model.calls("fetch_url", url=files.url)
    model.calls("report_outcome", status="nothing_to_report")
    assert fire(site)["status"] == "succeeded"
    assert len(site.sql("SELECT id FROM assistant_message WHERE kind = 'notice'")) == 1  # The task's receipt.

    files.once(status=500, body=b"Disk full")
    model.calls("fetch_url", url=files.url)
    model.calls("send_email", to="ops@example.org", subject="Down", body="The disk is full.")
    model.calls("report_outcome", status="failed", summary="The site answers 500.")
    assert fire(site)["status"] == "waiting" and "Disk full" in model.requests[-1].text
    expect(page.locator(".pause").last).to_contain_text("The disk is full.")
    page.get_by_role("button", name="Approve once").click()
    expect(page.locator(".notice").last).to_contain_text("The site answers 500.")
    assert [message["Subject"] for message in smtp.messages] == ["Down"]


def test_a_diary_remembers_its_earlier_days_and_files_them_through_mcp(site, model, page):
    page.goto(f"{site.url}/settings/servers/")
    page.get_by_label("Name", exact=True).fill("Notes")
    page.get_by_label("Command or URL").fill(f"'{sys.executable}' '{mcp_server.__file__}'")
    page.get_by_role("button", name="Add and check").click()
    expect(page.get_by_text("3 tools: add_note")).to_be_visible()
    task = {"title": "Diary", "when": "every evening", "shared_context": True, "allow": ["mcp:notes"]}
    ask_in_chat(page, site, model, "Keep a diary", assistant="Write today's entry.", **task)
    model.says("Day one: rain.")
    model.calls("notes__add_note", name="Day two")
    model.says("Day two: sun.")
    assert [fire(site)["result"] for _ in range(2)] == ["Day one: rain.", "Day two: sun."]
    assert "Day one: rain." in model.requests[-1].text and "Kept 1." in model.requests[-1].text

    page.get_by_label("New step").fill("Read the diary")
    page.keyboard.press("Enter")
    page.get_by_text("Read the diary").click()
    page.get_by_label("Status").select_option("done")
    page.get_by_role("button", name="Save and check").click()
    expect(page.locator(".todo-step > summary")).to_contain_text("Claimed")
    expect(page.get_by_label("New step")).to_have_value("")

    page.goto(f"{site.url}/settings/cost/")
    expect(page.get_by_role("row", name="Diary")).to_contain_text("No price")
    page.get_by_label("In", exact=True).fill("$1")
    page.get_by_label("Out", exact=True).fill("2")
    page.get_by_role("button", name="Save the price").click()
    wait_for(lambda: site.sql("SELECT id FROM assistant_price"))
    page.goto(f"{site.url}/runs/{fire(site)['id']}/")
    expect(page.get_by_role("link", name="$0.00014")).to_be_visible()

"""The user's MCP servers, with a real one."""

import re
import socket
import subprocess
import sys

import psutil
import pytest

from assistant import receipts, vault
from assistant.agent import grants
from assistant.models import McpServer
from tests.support import mcp_server
from tests.support.model_server import Reply
from tests.support.waiting import wait_for

COMMAND = [sys.executable, mcp_server.__file__]


def test_a_stdio_server_keeps_its_state_through_a_run_and_ends_with_it(desk, model, monkeypatch):
    monkeypatch.setenv("WORKERS_OWN", "not for children")
    vault.store("NOTES_TOKEN", "value-of-the-token")
    added = desk.cli(
        "mcp", "add", "My Notes", "--json", "--secret", "NOTES_TOKEN", "--env", "A=b", "--", *COMMAND
    )
    assert added.json["tools"] == ["add_note", "show.variables", "crash"]
    desk.run()
    assert not [name for name in model.requests[0].tools if "notes" in name]

    model.calls("my-notes__add_note", name="one")
    model.calls("my-notes__add_note", name="two")
    model.calls("my-notes__add_note", title="wrong")
    model.respond = lambda request: (
        Reply("Done.")
        if "pid=" in request.text
        else Reply(calls=[(next(name for name in request.tools if "variables" in name), {})])
    )
    run = desk.run(allow=["mcp:my-notes"])
    told = model.requests[-1].text
    assert run.status == "succeeded" and "Kept 2." in told
    assert (
        "'NOTES_TOKEN': '[secret:NOTES_TOKEN]'" in told and "'A': 'b'" in told and "WORKERS_OWN" not in told
    )
    assert all(re.fullmatch(r"[\w-]+", name) for name in model.requests[-1].tools)
    assert [each.status for each in receipts.of(run)] == ["done", "done", "failed", "done"]
    wait_for(lambda: not psutil.pid_exists(int(re.search(r"pid=(\d+)", told)[1])))


def test_a_server_that_dies_in_a_call_may_have_acted_and_is_started_again(desk, model):
    desk.cli("mcp", "add", "notes", "--", *COMMAND)
    model.calls("notes__crash")
    model.calls("notes__add_note", name="one")
    run = desk.run(allow=["mcp:notes"])
    assert [each.status for each in receipts.of(run)] == ["may have happened", "done"]


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        process = subprocess.Popen([*COMMAND, str(listening.fileno())], pass_fds=[listening.fileno()])
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        process.kill()
        process.wait()


def test_an_http_server_gets_its_token_and_a_revoked_grant_holds_at_once(desk, model, url):
    vault.store("TOKEN", "a-wrong-token")
    refused = desk.cli("mcp", "add", "notes", "--url", url, "--secret", "TOKEN")
    assert refused.code == 1 and "stays saved" in refused.stderr
    vault.store("TOKEN", mcp_server.TOKEN)
    assert desk.cli("mcp", "check", "notes").code == 0

    vault.remove(vault.find("TOKEN"))
    model.calls("notes__add_note", name="one")
    model.calls("ask_user", question="More?")
    model.calls("notes__add_note", name="two")
    pause = desk.run_until_paused(allow=["mcp:notes"])
    assert (pause.kind, pause.subject) == ("credential", "TOKEN")
    run = desk.answer(pause, mcp_server.TOKEN)
    grants.replace(run.conversation, [])
    run = desk.answer(run.pauses.last(), "Yes")
    assert [(each.status, each.subject) for each in receipts.of(run)] == [
        ("done", "notes: add_note"),
        ("refused", "notes__add_note"),
    ]


def test_a_program_that_is_no_server_is_explained(bare_desk):
    outcome = bare_desk.cli("mcp", "add", "bad", "--", sys.executable, "-c", "raise SystemExit('No config')")
    assert outcome.code == 1 and "No config" in outcome.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["a"],
        ["a", "--url", "ftp://x"],
        ["a", "--url", "http://:password@127.0.0.1:1"],
        ["a", "--url", "http://x", "--", "b"],
        ["a", "--url", "http://127.0.0.1:99999"],
        ["a", "--workdir", "~no-such-user", "--", "b"],
        ["a/b", "--", "b"],
        ["a", "--env", "x", "--", "b"],
    ],
)
def test_bad_input_stores_nothing(bare_desk, arguments):
    assert bare_desk.cli("mcp", "add", *arguments).code == 2
    assert not McpServer.objects.exists()

"""The limits in docs/limits.md are the ones in the code, and they hold."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection

import pytest
from django.conf import settings
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from assistant import pauses, vault
from assistant.agent import files, journal, loop, mailing, providers, runner
from assistant.chat import turns
from assistant.chat.delivery import destinations
from assistant.management import base
from assistant.models import Call
from assistant.site import bodies, server
from processes import command_tools, fetching
from processes.downloads import worker
from processes.models.launches import OUTPUT_CAP
from scheduler import crontab, crontab_import, recipes, transfer
from scheduler.models import LONGEST_TEXT, Task
from scheduler.phrases.parser import LONGEST_PHRASE
from tests.support.site import ROOT
from tests.support.visitor import Visitor

IN_CODE = {
    "Chat message": turns.LONGEST_MESSAGE,
    "Answer to a pause": pauses.LONGEST_ANSWER,
    "Task title": Task._meta.get_field("title").max_length,
    "Task text, gate or check command": LONGEST_TEXT,
    "Variables of a task": recipes.MOST_VARIABLE_CHARACTERS,
    "Schedule phrase": LONGEST_PHRASE,
    "Secret": vault.LONGEST,
    "Destination URL": destinations.LONGEST_URL,
    "Value on standard input": base.LONGEST_INPUT,
    "Import file": transfer.LARGEST_FILE,
    "Tasks in an import": transfer.MOST_TASKS,
    "Crontab": crontab_import.LARGEST_FILE,
    "Lines in a crontab, apart from comments": crontab_import.MOST_LINES,
    "Variables in a crontab": crontab.MOST_VARIABLES,
    "HTTP request": bodies.LARGEST_REQUEST,
    "Fields of a form, apart from files": settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    "Socket message from a page": server.LARGEST_MESSAGE,
    "Model reply": loop.LONGEST_REPLY,
    "Line in a model's stream": providers.LONGEST_LINE,
    "Tool calls in one reply": journal.MOST_CALLS,
    "Tool result": journal.LONGEST_RESULT,
    "Command that the model runs": command_tools.RunCommand.model_fields["command"].metadata[0].max_length,
    "Output of that command, as the model sees it": command_tools.HEAD + command_tools.TAIL,
    "Body of an email": mailing.SendEmail.model_fields["body"].metadata[0].max_length,
    "File for the file tools": files.LARGEST_FILE,
    "Fetched page": fetching.LARGEST_PAGE,
    "Stored output of a command": OUTPUT_CAP,
    "Assistant runs in flight, on each machine": runner.MOST_IN_FLIGHT,
    "Downloads in flight, on each machine": worker.MOST_AT_ONCE,
}
ADD = ("task", "add", "Tea", "--when", "every hour")
# Each makes a command's arguments and standard input from a size.
GIVEN = {
    "Chat message": lambda n: (("chat", "send", "-"), "é" * n),
    "Task title": lambda n: (("task", "add", "é" * n, *ADD[3:], "--remind", "Now"), ""),
    "Task text, gate or check command": lambda n: ((*ADD, "--assistant", "é" * n), ""),
    "Schedule phrase": lambda n: (("when", f"every{' ' * (n - 9)}hour"), ""),
    "Secret": lambda n: (("secret", "set", "TOKEN"), "x" * n),
    "Value on standard input": lambda n: (("chat", "send", "-"), "Hello".ljust(n)),
}


def test_the_table_is_true():
    rows = re.findall(r"^\| (.+?) \| ([\d,]+)( MB)?", (ROOT / "docs/limits.md").read_text(), re.MULTILINE)
    assert {name: int(n.replace(",", "")) * (10**6 if mega else 1) for name, n, mega in rows} == IN_CODE


@pytest.mark.parametrize("name", GIVEN)
def test_input_is_taken_at_its_limit_and_refused_just_past_it(desk, name):
    limit = IN_CODE[name]
    arguments, stdin = GIVEN[name](limit + 1)
    refused = desk.cli(*arguments, stdin=stdin)
    assert (refused.code, str(limit) in refused.stderr.replace(",", "")) == (2, True), refused.stderr
    arguments, stdin = GIVEN[name](limit)
    assert desk.cli(*arguments, stdin=stdin).code == 0


def test_too_long_an_answer_leaves_its_pause_open(desk, model):
    model.calls("ask_user", question="Which?")
    pause = desk.run_until_paused()
    assert desk.cli("pause", "answer", pause.pk, "x" * (pauses.LONGEST_ANSWER + 1)).code == 2
    assert desk.cli("pause", "answer", pause.pk, "x" * pauses.LONGEST_ANSWER).code == 0


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (lambda: "[" + " " * transfer.LARGEST_FILE + "]", "20 MB"),
        (lambda: json.dumps([{}] * 20_001), "20,000"),
    ],
)
def test_too_large_an_import_is_refused(bare_desk, content, said):
    bare_desk.write("tasks.json", content())
    refused = bare_desk.cli("task", "import", bare_desk.workdir / "tasks.json")
    assert (refused.code, said in refused.stderr) == (2, True)


def test_a_long_tool_result_is_cut_and_the_model_is_told(desk, model, monkeypatch):
    monkeypatch.setattr(journal, "LONGEST_RESULT", 100)  # The built-in tools stay under the real limit.
    desk.write("long", "x" * 500)
    model.calls("read_file", path="long")
    desk.run()
    assert "[Cut at 100 of" in model.requests[1].last["content"]
    assert "x" * 101 not in Call.objects.get().result


def test_a_reply_that_passes_a_limit_in_one_piece_fails_its_run(desk, model):
    model.calls_together(*[("read_file", {"path": "a"})] * (journal.MOST_CALLS + 1))
    assert "more than 50 tool calls" in desk.run().error
    model.says("x" * (loop.LONGEST_REPLY + 1))
    assert "1,000,000 characters" in desk.run().error


def test_too_large_a_request_or_socket_message_is_turned_away(site):
    def status(body, **headers):
        with closing(HTTPConnection("127.0.0.1", site.port, timeout=20)) as connection:
            connection.request("POST", "/sign-in/", body, headers)
            return connection.getresponse().status

    assert status(None, **{"Content-Length": str(bodies.LARGEST_REQUEST + 1)}) == 413
    assert status(iter([bytes(bodies.LARGEST_REQUEST + 1)])) == 413  # With no declared length.
    visitor = Visitor(site)
    assert visitor.open("/chat/new/", {"title": "x" * settings.DATA_UPLOAD_MAX_MEMORY_SIZE}).status == 400

    session = {"Cookie": f"nightdesk_session={visitor.cookies['nightdesk_session']}"}
    with connect(f"ws{site.url[4:]}/live/", origin=site.url, additional_headers=session, proxy=None) as live:
        live.send("x" * (server.LARGEST_MESSAGE + 1))
        with pytest.raises(ConnectionClosed, match="1009"):
            live.recv(20)
    assert site.get("/healthz") == 200

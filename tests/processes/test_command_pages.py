import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assistant import vault
from processes import output
from processes.models import Command
from tests.support.commands import free_port, web_server
from tests.support.waiting import wait_for


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"workdir": "/no/such/folder"}, "does not exist"),
        ({"port": "70000"}, "1 to 65535"),
        ({"health_url": "/health"}, "needs a port"),
        ({"env": "just words"}, "KEY=VALUE"),
        ({"output_cap": "0"}, "MB"),
        ({"max_restarts": "-1"}, "greater than or equal to 0"),
        ({"grace": "-1"}, "seconds"),
        ({"command": "curl -u tok-1234567890"}, "value of a secret"),
    ],
)
def test_the_form_names_the_cause_and_keeps_what_was_typed(owner, fields, cause):
    vault.store("TOKEN", "tok-1234567890")
    html = owner.post("/commands/new/", {"name": "kept", "command": "true"} | fields).text
    assert (cause in html, 'value="kept"' in html, Command.objects.exists()) == (True, True, False)


def test_a_command_is_started_edited_and_started_again(owner, bench):
    typed = {"name": " My  job ", "command": "echo $A\r\necho $B\r\n", "env": "export A=1\r\n\r\n B=2 \r\n"}
    owner.post("/commands/new/", typed)
    command = bench.until(Command.objects.get(name="My job"), "exited")
    assert (output.tail(command.launch), command.started_by) == ("1\n2\n", "You, on the Commands page")
    assert "A=1\nB=2" in owner.get(f"/commands/{command.pk}/edit/").text
    owner.post(f"/commands/{command.pk}/edit/", typed | {"env": "A=3"})
    owner.post(f"/commands/{command.pk}/restart/")
    assert output.tail(bench.until(command, "exited").launch) == "3\n\n"


def test_output_is_coloured_searched_and_downloaded_and_stays_text(owner, bench):
    command = bench.until(bench.start(r"printf '\033[31m<b>red\033[0m\n\0\377\nplain\n'", "<i>"), "exited")
    address = f"/commands/output/{command.launch_id}/"
    page, found = owner.get(command.get_absolute_url()).text, owner.get(address, {"q": "<B>RED"}).text
    assert '<span class="ansi-fg1">&lt;b&gt;red</span>' in page
    assert "<mark>&lt;b&gt;red</mark>" in found and 'value="&lt;B&gt;RED"' in found
    for html in (page, found, owner.get("/commands/").text, owner.get("/chat/", follow=True).text):
        assert not re.search("<i>|<b>red", html)
    download = owner.get(f"{address}download/")
    assert download["Content-Disposition"].startswith("attachment") and download.text.endswith("plain\n")


def test_one_endless_line_makes_a_small_page_that_states_the_cut(owner, bench):
    command = bench.until(bench.start("printf %03000000d 0", output_cap=1_000_000), "exited")
    html = owner.get(command.get_absolute_url()).text
    assert len(html) < 100_000 and "was cut to stay under the cap" in html


def test_the_page_admin_and_command_say_which_port_is_ours(owner, bench, bare_desk, files):
    port = free_port()
    command = bench.until(bench.start(web_server(port), port=port), "running")
    for path in ("/ports/", "/admin/processes/port/"):
        rows = {re.search(r"\d+|$", row)[0]: row for row in owner.get(path).text.split("<tr>")}
        assert command.get_absolute_url() in rows[str(port)] and ">No<" in rows[str(files.server_port)]
    listed = {row["port"]: row for row in bare_desk.cli("ports", "--json").json}
    assert (listed[port]["ours"], listed[files.server_port]["ours"]) == (True, False)
    assert listed[port]["pid"] and "http.server" in listed[port]["command"]


def test_the_admin_stops_through_the_same_action(owner, bench):
    command = bench.start("echo hello; sleep 600")
    wait_for(lambda: output.tail(command.launch))
    assert "hello\n" in owner.get(f"/admin/processes/launch/{command.launch_id}/change/").text.replace(
        "<br>", "\n"
    )
    owner.post("/admin/processes/command/", {"action": "stop", "_selected_action": command.pk})
    assert "None of its processes is left" in bench.until(command, "stopped").detail


def test_more_commands_take_no_more_queries(owner, bench):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert {owner.get(path).status_code for path in ("/", "/commands/", "/ports/")} == {200}
        return len(made)

    def serve(name):
        command = bench.start(web_server(0), name)
        wait_for(lambda: bench.look(command).seen_ports)

    serve("a")
    queries()
    few = queries()
    serve("b")
    serve("c")
    assert queries() == few

import os
import signal
import socket
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from assistant import vault
from assistant.errors import Failed
from assistant.runtime import wakeups
from processes import background, facts, keeper, output, ports, probes, trees, watcher
from processes.models import Command, Launch
from tests.support.commands import PYTHON, free_port, web_server
from tests.support.file_server import FileServer
from tests.support.site import is_alive
from tests.support.waiting import wait_for

AFTER_GO = "until [ -e go ]; do sleep 0.02; done"
ANSWERS_500 = """
import sys, http.server as h
class Handler(h.BaseHTTPRequestHandler):
    def do_GET(self): self.send_error(500)
h.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def port():
    return free_port()


def probed(command):
    probes.check(command)
    command.refresh_from_db()
    return command.healthy


def test_the_four_facts_turn_good_one_by_one(bench, bare_desk, port):
    command = bench.start(f"{AFTER_GO}; {web_server(port)}", port=port, health_url="/")
    waiting = {"output": "empty", "process": "alive", "port": "not listening", "service": "waiting"}
    assert (probed(command), bench.facts(command), command.status) == (None, waiting, "starting")
    bare_desk.write("go", "")
    assert probed(bench.until(command, "running"))
    wait_for(lambda: output.tail(command.launch))
    good = {"output": "written", "process": "alive", "port": "listening", "service": "healthy"}
    assert bench.facts(command) == good
    process = facts.gather(command)["process"].data
    assert process["memory"] > 1e6 and process["uptime"] > 0
    assert "http.server" in process["tree"][-1]["command"]


def test_a_stop_ends_the_whole_tree_and_sees_an_undeclared_port_free(bench):
    command = bench.start(f"(trap '' TERM; setsid {web_server(0)} &); sleep 600", grace=0.2)
    [port] = wait_for(lambda: bench.look(command).seen_ports)
    tree = trees.members(command.launch)
    background.stop(command)
    assert command.status == "stopping"
    detail = bench.until(command, "stopped").detail
    assert "was killed" in detail and f"Port {port} was seen free" in detail
    assert not any(map(is_alive, tree))
    assert bench.facts(command)["port"] == "free"


def test_a_held_port_is_refused_with_its_holder_named_and_untouched(bench, files):
    with pytest.raises(Failed, match=rf"Port {files.server_port} is held by .*\(pid {os.getpid()}\)"):
        bench.start("sleep 600", port=files.server_port, health_url="/")
    assert (Command.objects.exists(), files.requests) == (False, [])


def test_a_port_taken_while_the_launch_was_queued_fails_it(bench, port):
    command = background.start("web", ["touch", "ran"], workdir=bench.workdir, port=port)
    with socket.create_server(("127.0.0.1", port)):
        assert f"Port {port} is held by" in bench.until(command, "failed").detail
    assert not (bench.workdir / "ran").exists()


def test_two_commands_cannot_claim_one_port(bench, port):
    bench.start("sleep 600", port=port)
    with pytest.raises(Failed, match="meant for the background command “web”"):
        bench.start("sleep 600", "rival", port=port)


def test_another_programs_200_is_never_counted_as_health(bench):
    with FileServer() as stranger:
        command = bench.start("sleep 600", health_url=stranger.url)
        assert (probed(command), stranger.requests) == (False, [])
        Command.objects.update(port=stranger.server_port)
        assert bench.facts(command)["port"] == "held by another"


def test_a_server_that_answers_500_has_an_open_port_and_failing_health(bench, bare_desk, port):
    bare_desk.write("sick.py", ANSWERS_500)
    command = bench.until(bench.start(f"{PYTHON} sick.py {port}", port=port, health_url="/"), "running")
    assert (probed(command), "500" in command.health_detail) == (False, True)
    assert bench.facts(command).items() >= {"port": "listening", "service": "failing"}.items()


def test_a_command_probe_follows_its_exit_status_and_an_old_answer_is_not_trusted(bench, bare_desk):
    command = bench.start("sleep 600", health_command="cat ready")
    assert (probed(command), "No such file" in command.health_detail) == (False, True)
    bare_desk.write("ready", "")
    assert (probed(command), Launch.objects.count()) == (True, 1)
    with time_machine.travel(timezone.now() + timedelta(minutes=5)):
        assert bench.facts(command)["service"] == "unknown"


def test_one_that_never_listens_is_restarted_with_back_off_and_then_given_up(bench, bare_desk, port):
    command = bench.start(f"{AFTER_GO}; echo sorry; exit 1", port=port, health_url="/", max_restarts=2)
    assert (command.status, probed(command)) == ("starting", None)
    bare_desk.write("go", "")
    for restarts, seconds in enumerate([1, 2]):
        wait_for(lambda n=restarts: (bench.look(command).status, command.restarts) == ("restarting", n))
        assert (f"after {seconds} s" in command.detail, command.healthy) == (True, None)
        assert command.restart_at - command.launch.ended_at >= timedelta(seconds=seconds)
        Command.objects.update(restart_at=timezone.now())
    assert "given up after 2 restarts" in bench.until(command, "failed").detail
    first, last = bare_desk.notices()
    assert ("is being restarted" in first.heading, "sorry" in last.text) == (True, True)


def test_a_stop_during_the_back_off_ends_the_restarts(bench, monkeypatch):
    monkeypatch.setattr(background, "FIRST_BACKOFF", timedelta(minutes=1))
    command = bench.until(bench.start("exit 1", max_restarts=5), "restarting")
    background.stop(command)
    assert (bench.look(command).status, Launch.objects.count()) == ("stopped", 1)


def test_a_clean_exit_gives_one_notice_and_no_restart(bench, bare_desk):
    command = bench.until(bench.start("echo done", max_restarts=3), "exited")
    bench.look(command)
    assert [(each.tone, "done" in each.text) for each in bare_desk.notices()] == [("plain", True)]


def test_a_server_that_puts_itself_in_the_background_is_still_ours(bench, port):
    command = bench.until(bench.start(f"setsid {web_server(port)} &", port=port), "running")
    assert ports.listeners(port)[0].command == command
    background.stop(command)
    assert f"Port {port} was seen free" in bench.until(command, "stopped").detail


def test_after_a_reboot_it_is_lost_and_the_pids_new_owner_gets_no_signal(bench, bare_desk):
    command = bench.start("exec sleep 600")
    os.kill(command.launch.keeper_pid, signal.SIGKILL)
    os.kill(command.pid, signal.SIGKILL)
    wait_for(lambda: not trees.is_kept(command.launch))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stranger:
        identity = "earlier" + keeper.identity(stranger.pid)
        Launch.objects.update(pid=stranger.pid, keeper_pid=stranger.pid, identity=identity)
        assert [each.status for each in background.observe_all()] == ["lost"]
        assert not background.stop(command)
        assert stranger.communicate(b"untouched")[0] == b"untouched"
    assert "machine restarted" in bare_desk.notices()[0].text


def test_logs_as_json_mask_a_secret_that_colours_had_split(bench, bare_desk):
    vault.store("TOKEN", "tok-1234567890")
    command = bench.until(bench.start(r"printf 'tok-12345\033[1m67890'"), "exited")
    assert bare_desk.cli("process", "logs", command.name, "--json").json["output"] == "[secret:TOKEN]"


def test_a_restart_keeps_the_path_folder_variables_and_secrets(bench, monkeypatch):
    vault.store("TOKEN", "tok-1234567890")
    path = f"/from/the/terminal:{os.environ['PATH']}"
    with monkeypatch.context() as terminal:
        terminal.setenv("PATH", path)
        line = 'echo "$PATH $PWD $MODE ${#TOKEN}"; sleep 600'
        command = bench.start(line, env={"MODE": "dev"}, secrets=["TOKEN"])
    first = command.launch
    background.restart(command)
    wait_for(lambda: bench.look(command).launch != first and output.tail(command.launch))
    assert output.tail(command.launch) == f"{path} {bench.workdir} dev 14\n"
    assert not trees.members(first)


def test_removing_takes_a_stop_first_and_then_deletes_the_output(bench):
    command = bench.start("sleep 600")
    with pytest.raises(Failed, match="Stop it before"):
        background.remove(command)
    background.stop(command)
    folder = bench.until(command, "stopped").launch.folder
    background.remove(command)
    assert not folder.exists()


def test_a_port_that_opened_and_closed_between_two_surveys_is_not_left_listed(bench, monkeypatch):
    monkeypatch.setattr(watcher, "YOUNG", timedelta(0))
    monkeypatch.setattr(watcher, "STEADY_SECONDS", 0)
    monkeypatch.setattr(ports, "sockets", list)  # Other tests' sockets come and go.
    bench.until(bench.start("exec sleep 600"), "running")
    (watching := watcher.Watcher()).tick()
    Command.objects.update(seen_ports=[8123])
    watching.tick()
    assert Command.objects.get().seen_ports == []


def test_a_resting_watcher_asks_no_rows_and_still_notices_a_killed_keeper(
    bench, monkeypatch, settings, django_assert_num_queries
):
    monkeypatch.setattr(watcher, "YOUNG", timedelta(0))
    command = bench.until(bench.start("exec sleep 600"), "running")
    settings.SHARED_DATABASE = False  # With other machines it never rests.
    watching = watcher.Watcher()
    watching.tick()
    with closing(wakeups.Listener("unused")) as listener, django_assert_num_queries(0):
        assert watching.is_steady() and not watching.wait(listener, 0)
        os.kill(command.launch.keeper_pid, signal.SIGKILL)
        assert watching.wait(listener, 20)
    watching.tick()
    assert Command.objects.get().status == "lost"

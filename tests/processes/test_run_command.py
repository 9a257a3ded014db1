import os
import socket
import sys
import uuid

import psutil
import pytest
from django.core.exceptions import ValidationError

from assistant import pauses, runs, vault
from assistant.agent import grants
from assistant.chat import conversations
from assistant.models import Call, Conversation, Run
from processes import sandbox
from processes.models import Command, Launch
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())


def result(run):
    return Call.objects.filter(step__run=run).latest("pk").result


@pytest.fixture
def sleeper():
    """A command that lasts, with a child in a session of its own, and a way to find what is left of it."""
    seconds = f"300.{uuid.uuid4().int % 10**9}"

    def alive():
        return [
            each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]
        ]

    return f"(setsid sleep {seconds} &); sleep {seconds}; true", alive


def test_with_no_grant_a_command_reads_without_a_pause_or_an_intent(desk, model):
    desk.write("notes", "hello\n")
    model.calls("run_command", command="cat notes")
    run = desk.run()
    assert (run.status, result(run)) == ("succeeded", "Exit status 0.\nhello")
    assert Call.objects.get().attempts == 0
    assert not run.pauses.exists()
    assert not Launch.objects.exists()


def test_a_command_that_did_not_ask_cannot_write_or_connect_even_with_the_grants(desk, model):
    model.calls("run_command", command=f"touch new || echo > /dev/tcp/127.0.0.1/{model.server_port}")
    said = result(desk.run(allow=["write", "network"]))
    assert said.startswith("It exited with status 1.")
    assert "Read-only" in said and "without write or network" in said
    assert Call.objects.get().state == "failed"


def test_writing_pauses_for_the_exact_command_and_folder_and_then_happens_once(desk, model):
    model.calls("run_command", command="echo x >> log", write=True)
    pause = desk.run_until_paused()
    assert pause.detail == "echo x >> log"
    assert pause.prompt == f"Run this command in {desk.workdir}? It may change files there."
    assert not (desk.workdir / "log").exists()
    assert desk.approve(pause).status == "succeeded"
    assert (desk.read("log"), Call.objects.get().attempts) == ("x\n", 1)


def test_a_denied_command_does_not_run(desk, model):
    model.calls("run_command", command="touch new", write=True)
    desk.deny(desk.run_until_paused())
    assert not (desk.workdir / "new").exists()


def test_the_network_is_explained_and_given_on_approval(desk, model):
    model.calls("run_command", command=f"echo > /dev/tcp/127.0.0.1/{model.server_port}", network=True)
    pause = desk.run_until_paused()
    assert "all of the network, this machine included" in pause.prompt
    assert result(desk.approve(pause)).startswith("Exit status 0.")


def test_always_covers_that_command_with_those_abilities_and_nothing_else(desk, model):
    command = 'echo "a, b" >> log\necho done with write'
    model.calls("run_command", command=command, write=True)
    scope = desk.approve(desk.run_until_paused(), always=True).conversation
    grants.replace(scope, grants.held_by(scope))  # As editing the task does.
    model.calls("run_command", command=command, write=True)
    assert desk.run(conversation=scope).status == "succeeded"
    for change in ({"command": command + "; true"}, {"network": True}):
        model.calls("run_command", **{"command": command, "write": True} | change)
        assert desk.run(conversation=scope).status == "waiting"
    assert desk.read("log") == "a, b\n" * 2


@pytest.mark.parametrize("name", ["command:git push", 'command:"x" with email', 'command:"\\q" with write'])
def test_a_badly_typed_grant_for_one_command_is_refused(name):
    with pytest.raises(ValidationError):
        grants.clean(name)


def test_a_secret_needs_its_grant_and_never_reaches_the_model(desk, model):
    vault.store("TOKEN", "hunter2hunter2")
    model.calls("run_command", command='echo "$TOKEN" ${#TOKEN}', secrets=["TOKEN"])
    assert result(desk.approve(desk.run_until_paused())) == "Exit status 0.\n[secret:TOKEN] 14"
    model.calls("run_command", command="echo ${#TOKEN}")
    assert result(desk.run(allow=["secret:TOKEN"])) == "Exit status 0.\n0"
    assert not any(b"hunter2" in request.raw for request in model.requests)


@pytest.mark.parametrize("allow", [[], ["host"]])
def test_a_command_sees_no_key_of_ours(desk, model, monkeypatch, allow):
    monkeypatch.setenv("DATABASE_URL", "postgres://ours-alone")
    model.calls("run_command", command="env; cat /proc/$PPID/environ")
    said = result(desk.run(allow=allow))
    assert "PATH=" in said
    assert not any(word in said for word in ("ours-alone", "NIGHTDESK_HOME", "DJANGO_"))


def test_the_host_grant_takes_the_sandbox_away(desk, model, tmp_path):
    model.calls("run_command", command=f"touch {tmp_path}/outside", write=True)
    desk.run(allow=["host"])
    assert (tmp_path / "outside").exists()
    assert Call.objects.get().attempts == 1


def test_with_no_sandbox_every_command_needs_approval(desk, model, monkeypatch):
    monkeypatch.setattr(sandbox, "problem", lambda: "bubblewrap is not installed.")
    model.calls("run_command", command="echo hi")
    pause = desk.run_until_paused(allow=["write", "network"])
    assert "full trust" in pause.prompt
    assert result(desk.approve(pause)) == "Exit status 0.\nhi"


def test_the_ssh_agent_is_there_only_with_its_grant_and_the_network(desk, model, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # A socket's path has to be short.
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent")
        monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "agent"))
        for grant, network, there in (
            ("ssh-agent", True, True),
            ("ssh-agent", False, False),
            ("write", True, False),
        ):
            model.calls("run_command", command=f"test -S {tmp_path}/agent", network=network)
            assert ("status 0" in result(desk.run(allow=[grant, "network"]))) is there


def test_a_chat_writes_in_its_private_folder_and_sees_no_other_data(desk, model, data_dir):
    model.calls("run_command", command=f"touch mine; ls {data_dir}", write=True)
    run = desk.approve(desk.chat("Go.").pauses.get())
    assert result(run) == "Exit status 0.\nwork"
    assert (data_dir / "work" / str(desk.main.pk) / "mine").exists()


def test_long_output_keeps_both_ends_and_says_that_it_is_cut(desk, model):
    model.calls("run_command", command=r"seq 100000; printf '\033[31mend\0\377'")
    said = result(desk.run())
    assert said.startswith("Exit status 0.\n1\n2\n") and said.endswith("100000\nend\ufffd\ufffd")
    assert "characters are cut here" in said and len(said) < 13_000


@pytest.mark.parametrize(
    "arguments", [{"command": " "}, {"command": "ls \u202e"}, {"command": "ls", "port": 70000}]
)
def test_bad_arguments_are_explained_to_the_model(desk, model, arguments):
    model.calls("run_command", **arguments)
    assert desk.run().status == "succeeded"
    assert Call.objects.get().state == "failed"


@pytest.mark.parametrize("allow", [[], ["host"]])
def test_cancelling_the_run_stops_the_whole_command(desk, model, sleeper, allow):
    command, alive = sleeper
    model.calls("run_command", command=command)
    run = desk.queue(allow=allow)
    with desk.working():
        wait_for(lambda: len(alive()) == 2)
        runs.cancel(run)
    assert not alive()


def test_the_runs_time_cap_stops_the_command(desk, model, sleeper):
    command, alive = sleeper
    model.calls("run_command", command=command)
    run = desk.run(max_seconds=2)
    assert (run.status, "timed out" in run.error) == (Run.Status.FAILED, True)
    wait_for(lambda: not alive())


def test_a_commands_own_timeout_lets_the_run_go_on(desk, model):
    model.calls("run_command", command="sleep 60", timeout=1)
    run = desk.run()
    assert (run.status, result(run).splitlines()[0]) == ("succeeded", "It timed out after 1 s.")


def test_a_first_request_stays_small_and_has_no_tool_for_background_commands(desk, model):
    desk.run()
    desk.chat("Hello.")
    for request in model.requests:
        assert len(request.raw) < 5000
        assert "run_command" in request.tools and "manage_command" not in request.tools


def test_killing_nightdesk_ends_the_command_and_it_is_not_repeated_unasked(site, model, sleeper, tmp_path):
    command, alive = sleeper
    model.calls("run_command", command=f"echo x >> log; {command}", write=True)
    run = start_task(site.use(model), tmp_path, "write")
    wait_for(lambda: len(alive()) == 2)
    site.kill()
    wait_for(lambda: not alive())
    site.start().wait_for_run(run, "waiting")
    assert "may have happened" in site.json("pause", "list")[0]["prompt"]
    assert (tmp_path / "log").read_text() == "x\n"


def start_task(site, folder, *allow):
    flags = [word for name in allow for word in ("--allow", name)]
    task = site.json(
        "task", "add", "Job", "--when", "in 3 days", "--assistant", "Go.", "--workdir", folder, *flags
    )
    return site.json("task", "run", task["id"])["id"]


def test_a_background_command_is_started_seen_and_stopped_by_its_own_task_alone(site, model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    serve = f"{os.path.realpath(sys.executable)} -u -m http.server -b 127.0.0.1 {port}"
    site.use(model).json("process", "start", "theirs", "--", "sleep", "300")
    try:
        model.calls("run_command", command=serve, background=True, port=port)
        model.calls("run_command", command=serve, background=True, port=port)
        model.calls("manage_command", action="stop", command="theirs")
        model.calls("manage_command", action="status")
        model.calls("manage_command", action="logs", command="python-1")
        model.calls("manage_command", action="stop", command="python-1")
        assert site.wait_for_run(start_task(site, tmp_path, "background", "network"))["status"] == "succeeded"
        started, clash, refused, listed, logs, stopped = (
            row["result"] for row in site.sql("SELECT result FROM assistant_call ORDER BY id")
        )
        assert "running" in started and "pid " in started and "output.log" in started
        assert f"Port {port} is held" in clash
        assert "no background command" in refused
        assert "python-1" in listed and "theirs" not in listed
        assert "Serving HTTP" in logs
        assert "stopped" in stopped
        socket.create_server(("127.0.0.1", port)).close()
        assert site.json("process", "show", "theirs")["status"] == "running"
    finally:
        for each in site.json("process", "list"):
            site.cli("process", "stop", each["name"])


def test_a_background_command_started_on_an_approval_can_be_stopped_and_outlives_its_chat(desk, model, bench):
    chat = Conversation.objects.create(title="Preview")
    model.calls("run_command", command="sleep 600", background=True)
    pauses.approve(desk.chat("Go.", chat).pauses.get())
    with desk.working():
        command = bench.until(wait_for(lambda: Command.objects.first()), "running")
    assert "manage_command" in model.requests[-1].tools
    conversations.delete(chat)
    assert (bench.look(command).status, command.started_by.startswith("Run ")) == ("running", True)

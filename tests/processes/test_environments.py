import shutil
import socket
import sys

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from assistant.errors import Failed
from processes import background, launches, sandbox, trees
from processes import environment_changes as changes
from processes.models import Command, Environment
from tests.support.site import is_alive
from tests.support.waiting import wait_for

KINDS = [
    "host",
    pytest.param("sandbox", marks=pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())),
    pytest.param(
        "proot", marks=pytest.mark.skipif(not shutil.which("proot"), reason="PRoot is not installed.")
    ),
]


@pytest.fixture
def owner(bare_desk, client):
    client.force_login(User.objects.create_superuser("owner"))
    return client


@pytest.fixture
def serve(bare_desk):
    """Starts a web server in a new environment called box."""

    def start(kind):
        flags = {
            "host": [],
            "sandbox": ["--network", "--folder", bare_desk.workdir],
            "proot": ["--root", "/"],
        }
        assert bare_desk.cli("environment", "add", "box", "--kind", kind, *flags[kind]).code == 0
        argv = ["sh", "-c", f"(setsid sleep 300 &); {sys._base_executable} -m http.server -b 127.0.0.1 0"]
        command = background.start("web", argv, workdir=bare_desk.workdir, environment=changes.named("box"))
        launches.spawn(command.launch)
        wait_for(lambda: background.observe(command, survey=True).seen_ports)
        return command

    yield start
    for command in Command.objects.all():
        background.stop(command)
        background.wait(command)


def test_folders_are_taken_as_people_type_them(bare_desk, monkeypatch, tmp_path):
    (tmp_path / "my site").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    typed = ["--kind", "Sandbox", "--folder", "my site/", "--folder", " ~/my site", "--read-only", "."]
    added = bare_desk.cli("environment", "add", " Site ", *typed, "--json").json
    assert (added["name"], added["kind"], added["network"]) == ("Site", "sandbox", False)
    assert (added["folders"], added["read_only_folders"]) == ([f"{tmp_path}/my site"], [str(tmp_path)])
    assert (
        bare_desk.cli("environment", "edit", "site", "--network", "--json").json["folders"]
        == added["folders"]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["BOX"], "exists already"),
        ([" "], "blank"),
        (["x", "--kind", "docker"], "not a kind"),
        (["x", "--kind", "proot"], "needs the folder"),
        (["x", "--kind", "host", "--no-network"], "Only a sandbox"),
        (["x", "--root", "/"], "no use for this"),
        (["x", "--folder", "/no/such"], "no folder /no/such"),
        (["x", "--folder", "~no-such-user"], "no folder"),
        (["x", "--folder", "/usr", "--read-only", "/usr/"], "both"),
        (["x", "--folder", "DATA"], "private"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(bare_desk, data_dir, arguments, cause):
    bare_desk.cli("environment", "add", "box")
    outcome = bare_desk.cli(
        "environment", "add", *(data_dir if each == "DATA" else each for each in arguments)
    )
    assert (outcome.code, Environment.objects.count()) == (2, 1)
    assert cause in outcome.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_disabling_lists_stops_and_verifies(bare_desk, serve, kind):
    command = serve(kind)
    (port,), tree = command.seen_ports, trees.members(command.launch)
    assert "sleep" in [each.name() for each in tree]
    outcome = bare_desk.cli("environment", "disable", "box")
    assert f"web  running, pid {command.pid}, port {port}" in outcome.stderr
    assert f"Port {port} was seen free" in outcome.stdout
    assert not any(map(is_alive, tree))
    assert not background.observe(command).launch.forced
    socket.create_server(("127.0.0.1", port)).close()
    with pytest.raises(Failed, match="disabled"):
        background.restart(command)
    assert bare_desk.cli("environment", "enable", "box", "--json").json["enabled"]


@pytest.mark.parametrize("kind", KINDS[1:2])
def test_the_page_lists_before_it_deletes_and_no_folder_is_removed(bare_desk, owner, serve, kind):
    bare_desk.write("mine", "kept")
    command = serve(kind)
    url = reverse("environment-delete", args=[command.environment_id])
    assert f"port {command.seen_ports[0]}" in owner.get(url).text
    assert background.observe(command).status == "running"
    assert "was seen free" in owner.post(url, follow=True).text
    assert (Environment.objects.count(), bare_desk.read("mine")) == (0, "kept")
    with pytest.raises(Failed, match="deleted"):
        background.restart(command)


def test_a_port_that_stays_held_is_reported_and_nothing_is_deleted(bare_desk, serve):
    command = serve("host")
    with socket.create_server(("127.0.0.1", 0)) as other:
        Command.objects.filter(pk=command.pk).update(port=other.getsockname()[1])
        outcome = bare_desk.cli("environment", "delete", "box")
    assert (outcome.code, "still held" in outcome.stderr) == (1, True)
    assert not Environment.objects.get().enabled


def test_the_form_ignores_the_fields_that_it_hides_and_keeps_text_as_text(owner, tmp_path):
    fields = {
        "name": "<b>x",
        "kind": "proot",
        "root": tmp_path,
        "read_only_folders": "junk",
        "folders": "rel",
    }
    assert "Give the whole path" in owner.post(reverse("environment-new"), fields).text
    page = owner.post(reverse("environment-new"), fields | {"folders": "/usr\r\n\r\n"}, follow=True).text
    assert "no security boundary" in page and "<b>x" not in page
    assert Environment.objects.get().folders == ["/usr"]
    assert "&lt;b&gt;x" in owner.get(reverse("environments")).text


def test_the_admin_leads_to_the_same_confirmation(owner):
    changes.save(environment := Environment(name="box"))
    url = reverse("admin:processes_environment_changelist")
    assert "box" in owner.get(url).text
    response = owner.post(url, {"action": "delete", "_selected_action": environment.pk})
    assert response.url == reverse("environment-delete", args=[environment.pk])

"""Real bubblewrap and PRoot, around a made-up home, as the present user and as one who is not root."""

import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from assistant.errors import Failed
from processes import environments, sandbox
from processes.models import Environment

pytestmark = pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem())
needs_proot = pytest.mark.skipif(not shutil.which("proot"), reason="PRoot is not installed.")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")
NOBODY = 65534


def _execute(script, folder, environment, user):
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    argv, env = ["/bin/bash", "-c", script], environments.base_env()
    if environment:
        argv, env = environments.wrap(argv, workdir=str(folder), env=env, environment=environment)
    return subprocess.run(argv, env=env, cwd=folder, capture_output=True, text=True, timeout=60)


class Home:
    def __init__(self, path, user):
        self.path, self.user, self.project = path, user, path / "project"
        self.project.mkdir()

    def put(self, name, text="private words"):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def inside(self, environment, script, folder=None):
        if self.user:
            subprocess.run(["chown", "-hR", f"{self.user}:{self.user}", self.path], check=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(_execute, script, folder or self.project, environment, self.user).result()

    def run(self, script, folder=None, *, write=False, network=False):
        shown = {"folders" if write else "read_only_folders": [str(folder or self.project)]}
        return self.inside(Environment(network=network, **shown), script, folder)


@pytest.fixture(params=["this user", "nobody"] if os.getuid() == 0 else ["this user"])
def home(request, settings, monkeypatch):
    # Not tmp_path, whose parents no other user may enter.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder).resolve()
        monkeypatch.setenv("HOME", str(path))
        monkeypatch.setenv("PATH", "/usr/bin:/bin")
        for name in ("PYENV_ROOT", "NVM_DIR", "XDG_CONFIG_HOME"):
            monkeypatch.delenv(name, raising=False)
        settings.DATA_DIR = path / ".local/share/nightdesk"
        made = Home(path, NOBODY if request.param == "nobody" else None)
        for name in (
            ".local/share/nightdesk/secrets.key",
            ".ssh/id",
            ".netrc",
            ".config/gh/hosts",
            "diary/may",
        ):
            made.put(name)
        yield made


def test_the_folder_is_read_only_unless_it_is_writable(home):
    home.put("project/notes", "hello")
    refused = home.run("cat notes; touch new")
    assert (refused.stdout, "Read-only" in refused.stderr) == ("hello", True)
    assert home.run("touch new && mktemp", write=True).returncode == 0
    assert (home.project / "new").exists()


def test_the_rest_of_home_is_out_of_sight_and_cannot_be_changed(home):
    done = home.run("grep -r private ~; echo x > ~/.bashrc; echo ran", write=True)
    assert done.stdout == "ran\n"
    assert not (home.path / ".bashrc").exists()


@pytest.mark.parametrize("write", [False, True])
def test_credentials_and_our_data_stay_hidden_in_a_folder_that_contains_them(home, write):
    home.run(
        "mv .config moved; mv .local/share .local/moved; echo x > .netrc; touch .ssh/x",
        home.path,
        write=write,
    )
    assert home.run("grep -rl private .", home.path, write=write).stdout == "./diary/may\n"
    assert (home.path / ".netrc").read_text() == "private words"
    assert not (home.path / ".ssh/x").exists()


def test_a_link_to_home_shows_no_more_than_home_does(home):
    (home.project / "up").symlink_to(home.path)
    assert home.run("grep -rl private .", home.project / "up").stdout == "./diary/may\n"


def test_a_conversations_own_folder_works_inside_the_hidden_data_folder(home):
    own = home.put(".local/share/nightdesk/work/1/mine", "mine").parent
    home.put(".local/share/nightdesk/work/2/theirs")
    assert home.run("cat mine; grep -r private ~; touch new", own, write=True).stdout == "mine"
    assert (own / "new").exists()


def test_a_private_folder_is_refused_as_the_working_directory(home):
    with pytest.raises(Failed, match="is private"):
        home.run("true", home.path / ".ssh")


def test_an_unlisted_working_directory_is_read_only_and_never_the_whole_home(home):
    home.put("project/notes", "hello")
    assert home.inside(Environment(), "cat notes; touch new || echo ' refused'").stdout == "hello refused\n"
    with pytest.raises(Failed, match="whole home"):
        home.inside(Environment(), "true", home.path)


def test_version_managers_work_and_cannot_be_changed(home, monkeypatch):
    home.put(".pyenv/shims/python", "#!/bin/sh\nexec ~/.pyenv/versions/3/bin/python")
    home.put(".pyenv/versions/3/bin/python", "#!/bin/sh\necho snake")
    home.put("node-22/lib/npm.js", "#!/bin/sh\necho npm")
    home.put(".nvm/versions/node/v22/bin/node", "#!/bin/sh\necho node")
    (home.path / "node-22/bin").mkdir()
    (home.path / "node-22/bin/npm").symlink_to("../lib/npm.js")
    folders = [".pyenv/shims", ".nvm/versions/node/v22/bin", "node-22/bin", ".local/bin", ""]
    monkeypatch.setenv("PATH", ":".join(str(home.path / each) for each in folders) + ":/usr/bin:/bin:.")
    done = home.run("python; node; npm; grep -r private ~; touch ~/.pyenv/x", write=True)
    assert (done.stdout, "Read-only" in done.stderr) == ("snake\nnode\nnpm\n", True)


@pytest.mark.parametrize("home", ["this user"], indirect=True)
@pytest.mark.parametrize("place", ["project/.venv", "venvs/site"])
def test_a_venv_finds_its_interpreter(home, monkeypatch, place):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home.path / place], check=True)
    if "venvs" in place:
        monkeypatch.setenv("PATH", f"{home.path / place}/bin:/usr/bin:/bin")
    done = home.run(f"~/{place}/bin/python -c 'import ssl, sqlite3, sys; print(sys.prefix)'")
    assert done.stdout == f"{home.path / place}\n", done.stderr


def test_a_venv_whose_links_lead_to_documents_does_not_bring_them_in(home, monkeypatch):
    home.put("project/.venv/pyvenv.cfg", f"home = {home.path}/diary")
    (home.project / ".venv/bin").symlink_to(home.path / "diary")
    monkeypatch.setenv("PATH", f"{home.project}/.venv/bin:/usr/bin:/bin")
    assert home.run("grep -Rs private ~").stdout == ""


@needs_git
def test_git_commits_as_the_user_and_its_hooks_and_config_stay_read_only(home):
    home.put(".gitconfig", "[include]\npath = ~/.identity\n[http]\nextraHeader = private words\n")
    home.put(".identity", "[user]\nname = Zoë Night\nemail = zoe@example.org\n")
    home.inside(None, "git init -q --template=")
    config = (home.project / ".git/config").read_text()
    done = home.run("touch a && git add a && git commit -qm Add && git log --format='%an %ae'", write=True)
    assert done.stdout == "Zoë Night zoe@example.org\n", done.stderr
    for change in (
        "touch .git/hooks/pre-commit",
        "git config core.pager x",
        "mv .git old",
        "rmdir .git/hooks",
    ):
        assert home.run(change, write=True).returncode != 0, change
    assert (home.project / ".git/config").read_text() == config
    assert "private" not in home.run("git config --list; env").stdout


def test_this_machine_is_reached_only_with_the_network(home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert home.run(connect).returncode != 0
        assert home.run(connect, network=True).returncode == 0


def test_other_processes_and_the_systems_sockets_are_out_of_sight(home):
    assert (
        home.run(f"test ! -e /proc/{os.getpid()} && test ! -e /var/run && test ! -s /etc/shadow").returncode
        == 0
    )


def test_a_child_gets_none_of_our_variables(home, monkeypatch, settings):
    for name in ("DATABASE_URL", "OPENAI_API_KEY", "NIGHTDESK_HOME", "DJANGO_SETTINGS_MODULE"):
        monkeypatch.setenv(name, "ours-alone")
    settings.SHELL_TZ = "Asia/Tokyo"
    for environment in (Environment(), Environment(kind="host")):
        printed = home.inside(environment, "env").stdout
        assert "ours-alone" not in printed
        assert "TZ=Asia/Tokyo" in printed


def test_variables_stay_out_of_the_arguments(tmp_path):
    argv, env = environments.wrap(
        ["true"], workdir=str(tmp_path), env={"TOKEN": "hunter22"}, environment=Environment()
    )
    assert (env["TOKEN"], "hunter22" in " ".join(argv)) == ("hunter22", False)


@needs_proot
def test_proot_runs_in_the_users_root_folder(home):
    root = home.put("root/etc/flavour", "tiny\n").parents[1]
    libraries = subprocess.run(
        ["ldd", "/bin/bash"], capture_output=True, text=True, check=True
    ).stdout.split()
    for path in ["/bin/bash", *(word for word in libraries if word.startswith("/"))]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    environment = Environment(kind="proot", root=str(root))
    done = home.inside(environment, "echo $(</etc/flavour) $PWD > made; exit 3")
    assert done.returncode == 3, done.stderr
    assert (home.project / "made").read_text() == f"tiny {home.project}\n"
    assert home.inside(environment, "pwd", root / "etc").stdout == "/etc\n"

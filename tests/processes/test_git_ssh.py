"""A push from the sandbox through a real ssh-agent, to an SSH server on loopback."""

import asyncio
import shutil
import subprocess
import tempfile
from pathlib import Path

import asyncssh
import pytest
from anyio.from_thread import start_blocking_portal

from assistant.models import Call
from processes import sandbox
from tests.support.git_remote import GitRemote, git
from tests.support.waiting import wait_for

pytestmark = [
    pytest.mark.skipif(not sandbox.works(), reason=sandbox.problem()),
    pytest.mark.skipif(not shutil.which("ssh-agent"), reason="OpenSSH's client is not installed."),
]


@pytest.fixture
def home(monkeypatch):
    """A home whose key is loaded in an agent."""
    with tempfile.TemporaryDirectory() as name:  # A socket's path has to be short.
        home = Path(name)
        (home / ".ssh").mkdir()
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / ".ssh/key"], check=True)
        monkeypatch.setenv("HOME", name)
        monkeypatch.setenv("SSH_AUTH_SOCK", f"{name}/agent")
        with subprocess.Popen(["ssh-agent", "-D", "-a", home / "agent"], stdout=subprocess.DEVNULL) as agent:
            try:
                wait_for(lambda: not subprocess.run(["ssh-add", "-q", home / ".ssh/key"]).returncode)
                yield home
            finally:
                agent.terminate()


@pytest.fixture
def remote(desk, home, tmp_path):
    async def receive(session):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        child = subprocess.Popen(["git", "receive-pack", remote.path], **pipes)
        await session.redirect(stdin=child.stdin, stdout=child.stdout, send_eof=False)
        await session.stdout.drain()
        session.exit(await asyncio.to_thread(child.wait))
        await session.wait_closed()

    async def listen():
        keys = {"server_host_keys": [key], "authorized_client_keys": str(home / ".ssh/key.pub")}
        return await asyncssh.listen("127.0.0.1", 0, process_factory=receive, encoding=None, **keys)

    key, known = asyncssh.generate_private_key("ssh-ed25519"), home / ".ssh/known_hosts"
    with GitRemote(tmp_path) as remote, start_blocking_portal() as portal:
        server = portal.call(listen)
        port = server.get_port()
        known.write_text(f"[127.0.0.1]:{port} {key.export_public_key().decode()}")
        remote.check_out(desk.workdir)
        git(desk.workdir, "remote", "set-url", "origin", f"ssh://git@127.0.0.1:{port}/remote.git")
        # ssh finds the home in the password database, and so would miss this made-up one.
        git(desk.workdir, "config", "core.sshCommand", f"ssh -o UserKnownHostsFile={known}")
        yield remote
        portal.call(server.close)


def test_a_push_needs_the_ssh_agent_grant_and_never_sees_the_key(desk, model, remote):
    git(desk.workdir, "commit", "--allow-empty", "--message=Publish")

    def push(*allow):
        model.calls("run_command", command="git push -q && ls ~/.ssh", write=True, network=True)
        desk.run(allow=["write", "network", *allow])
        return Call.objects.latest("pk").result

    assert "needs the grant ssh-agent" in push()
    assert remote.log() == ["Begin"]
    assert push("ssh-agent") == "Exit status 0.\nknown_hosts"
    assert remote.log() == ["Publish", "Begin"]

"""A real git repository, served on loopback over HTTP to those who know its token."""

import base64
import os
import subprocess
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer

AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]


def git(folder, *arguments):
    done = subprocess.run(["git", *AUTHOR, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class GitRemote(LoopbackServer):
    """The token is taken as the password of any user, or as a bearer token."""

    def __init__(self, folder, token="tok-7c1f09e2b6a4"):
        super().__init__(Handler)
        self.path, self.token = folder / "remote.git", token
        self.url = f"http://127.0.0.1:{self.server_port}/remote.git"
        self.offered = []  # each user and token that a client has sent
        git(folder, "init", "--bare", "--initial-branch=main", self.path)

    def check_out(self, folder):
        """Make `folder` a repository whose main branch tracks this one, with a first commit on both."""
        git(folder, "init", "--initial-branch=main")
        git(folder, "commit", "--allow-empty", "--message=Begin")
        git(folder, "remote", "add", "origin", self.path)
        git(folder, "push", "--set-upstream", "origin", "main")
        git(folder, "remote", "set-url", "origin", self.url)

    def log(self, form="%s"):
        """What has been pushed, newest first."""
        return git(self.path, "log", f"--format={form}", "main").splitlines()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if not self.is_signed_in():
            self.reply(401, ['WWW-Authenticate: Basic realm="git"'], b"")
            return
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.path.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "owner",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        lines = head.decode().splitlines()
        self.reply(
            next((int(line[8:11]) for line in lines if line.startswith("Status:")), 200), lines, content
        )

    do_POST = do_GET

    def is_signed_in(self):
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        user, token = base64.b64decode(value).decode().split(":", 1) if scheme == "Basic" else ("", value)
        if token:
            self.server.offered.append((user, token))
        return token == self.server.token

    def reply(self, status, headers, content):
        self.send_response(status)
        for line in [*headers, f"Content-Length: {len(content)}"]:
            self.send_header(*line.split(": ", 1))
        self.end_headers()
        self.wfile.write(content)

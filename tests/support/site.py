"""A real `manage.py serve` on a data folder of its own."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from tests.support import postgres
from tests.support.outcome import Outcome
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Site:
    def __init__(self, home, **env):
        self.home = Path(home)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NIGHTDESK_", "DATABASE_URL"))}
        self.env = {**inherited, "NIGHTDESK_HOME": str(home), **env}
        self.server = self.url = self.log = None
        self.port = 0
        self.seen = set()
        self.prefix = []  # goes before each command line

    def start(self, *arguments, **settings):
        """Start `serve`, on the same port as last time, and wait until it is up."""
        launcher = [sys.executable, "-m", "tests.support.launch", json.dumps(settings)]
        command = [
            *self.prefix,
            *(launcher if settings else MANAGE),
            "serve",
            "--port",
            str(self.port),
            *arguments,
        ]
        # Beside the data folder, under a name of its own, since two sites may share that folder.
        with tempfile.NamedTemporaryFile(dir=self.home.parent, suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            self.server = psutil.Popen(
                command, env=self.env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        wait_for(lambda: "Ctrl-C" in self.output or self.server.poll() is not None)
        assert self.server.poll() is None, self.output
        if found := re.search(r"listening at (http://\S+:(\d+))", self.output):
            self.url, self.port = found[1], int(found[2])
            wait_for(lambda: self.get("/healthz") == (503 if "web" in arguments else 200))
        return self

    @property
    def output(self):
        return self.log.read_text()

    def get(self, path, **headers):
        """The status of a request, or None if there was no answer."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection, suppress(OSError):
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status
        return None

    def processes(self):
        """Every live process that this site has been seen to start, orphans included."""
        if self.server and self.server.poll() is None:
            with suppress(psutil.NoSuchProcess):
                self.seen |= {psutil.Process(self.server.pid), *self.server.children(recursive=True)}
        return [process for process in self.seen if is_alive(process)]

    def signal(self, number):
        """Signal `serve` alone, and wait for it and then for all that it started."""
        self.processes()
        self.server.send_signal(number)
        code = self.server.wait(20)
        wait_for(lambda: not self.processes())
        return code

    def stop(self):
        return self.signal(signal.SIGTERM)

    def kill(self):
        return self.signal(signal.SIGKILL)

    def close(self):
        """Leave nothing behind, even when the test has found a fault."""
        for process in sorted(self.processes(), key=lambda process: process.pid != self.server.pid):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if self.server:
            self.server.wait(20)

    def cli(self, *arguments, stdin=""):
        command = [*self.prefix, *MANAGE, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, input=stdin, capture_output=True, text=True, timeout=90)
        return Outcome(done.returncode, done.stdout, done.stderr)

    def json(self, *arguments, stdin=""):
        """The JSON of a command that must succeed."""
        end = arguments.index("--") if "--" in arguments else len(arguments)
        outcome = self.cli(*arguments[:end], "--json", *arguments[end:], stdin=stdin)
        assert outcome.code == 0, outcome.stderr
        return outcome.json

    def use(self, model):
        """Add the scripted server as the default profile."""
        server = ["--provider", "openai-compatible", "--model", "scripted", "--base-url", model.url]
        self.json("profile", "add", "scripted", *server)
        return self

    def python(self, code, stdin=""):
        """What some code prints when it runs with this site's settings."""
        outcome = self.cli("shell", "--no-imports", "--command", code, stdin=stdin)
        assert outcome.code == 0, outcome.stderr
        return outcome.stdout

    def plan(self, *tasks):
        """Add one-off tasks, each given as its fields and the `seconds` until due. Returns the due times."""
        return json.loads(self.python("from tests.support.planner import plan; plan()", json.dumps(tasks)))

    def sign_in_url(self):
        return self.json("login-link")["url"]

    def sql(self, statement, *parameters):
        """Rows of its database. It is far quicker to poll than a command."""
        if url := self.env.get("DATABASE_URL"):
            return postgres.sql(url, statement, *parameters)
        with closing(sqlite3.connect(self.home / "nightdesk.sqlite3", timeout=20)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(statement, parameters)]

    def heartbeat(self, role):
        """The live process that beats in this role."""

        def beating():
            pids = {
                row["pid"] for row in self.sql("SELECT pid FROM assistant_heartbeat WHERE role = ?", role)
            }
            return next((process for process in self.processes() if process.pid in pids), None)

        return wait_for(beating)

    def send(self, text):
        """Start a chat turn, and return its run's id."""
        return self.json("chat", "send", text)["run_id"]

    def wait_for_run(self, pk, *statuses):
        """The run's row, once it has one of these statuses. By default, once it has ended or is waiting."""

        def reached():
            for row in self.sql("SELECT * FROM assistant_run WHERE id = ?", pk):
                if row["status"] in statuses if statuses else row["status"] not in ("queued", "running"):
                    return row
            return None

        return wait_for(reached)

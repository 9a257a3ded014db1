"""The outside world of a round: the model, a file server, a webhook and the user, each with its own books."""

import json
import random
import sqlite3
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.cookies import SimpleCookie
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

from assistant.runtime.wakeups import SLOW_POLL
from tests.support.model_server import Reply

PERIOD = 10  # seconds, the shortest interval that a task may have
KINDS = ("remind", "deliver", "effect", "approve", "ask", "command")
AGAIN, AS_IF_DONE, STOP = "Run it again", "Carry on as if done", "Stop"
FILE = random.Random(0).randbytes(300_000)
MARKS = "marks"


class Load:
    def __init__(self, site, workdir, model, files, hook, seed):
        self.site, self.workdir, self.hook, self.file_url = site, workdir, hook, files.url
        self.random = random.Random(seed)
        self.marks = count(1)
        self.firsts, self.ends = {}, {}  # by title: see tasks.py
        self.answers = {}  # by pause: what the site has acknowledged
        self.attempted = {}  # by pause: what the user sent, acknowledged or not
        self.downloads = []  # the names that the site has acknowledged
        self.cookies = SimpleCookie()
        self.adding, self.done = True, threading.Event()
        self.user = threading.Thread(target=self._be_the_user, daemon=True)
        model.respond = self._reply
        files.usual = {
            "body": FILE,
            "stall": (100_000, SimpleNamespace(wait=lambda: time.sleep(0.7))),
        }

    def begin(self, mix, spread):
        """Add `mix[kind]` tasks of each kind, first due within `spread` seconds."""
        titles = [f"{kind} {number}" for kind in KINDS for number in range(mix[kind])]
        order = {
            "offsets": {title: 2 + self.random.randrange(spread) for title in titles},
            "period": PERIOD,
            "workdir": str(self.workdir),
            "hook": self.hook.url(),
        }
        self._request("GET", urlsplit(self.site.sign_in_url()).path)
        self.firsts = self._inside("add", json.dumps(order))
        self.user.start()

    def taper(self):
        """Start no more work. The user goes on answering."""
        self.adding = False
        self.ends = self._inside("disable")

    def end(self):
        self.done.set()
        if self.user.is_alive():
            self.user.join()

    def lines(self, name=MARKS):
        path = self.workdir / name
        return path.read_text().split() if path.exists() else []

    def _inside(self, function, stdin=""):
        return json.loads(self.site.python(f"from tests.crash.storm import tasks; tasks.{function}()", stdin))

    def _reply(self, request):
        """One call, then a final answer that repeats its result. Each call gets a mark of its own."""
        if request.last["role"] == "tool":
            return Reply(f"Heard: {request.last['content']}", delay=0.3)
        if "[ask]" in request.text:
            return Reply(calls=[("ask_user", {"question": "Which one?"})], delay=0.3)
        line = f"echo mark-{next(self.marks)}. >> {MARKS}; sleep 0.5"
        return Reply(calls=[("run_command", {"command": line, "write": True})], delay=0.3)

    def _be_the_user(self):
        names, next_download = count(1), 0
        while not self.done.wait(0.3):
            # Nightdesk may be down or frozen, and then the user tries again later.
            with suppress(OSError, HTTPException, sqlite3.OperationalError):
                for pause in self.site.sql("SELECT * FROM assistant_pause WHERE status = 'open'"):
                    self._answer(pause)
                if self.adding and time.monotonic() > next_download:
                    self._download(f"file-{next(names)}")
                    next_download = time.monotonic() + SLOW_POLL / 2

    def _answer(self, pause):
        pk, verb = pause["id"], "approve" if pause["kind"] == "approval" else "answer"
        if pk not in self.attempted:
            doubt = self.random.choice([AGAIN, AGAIN, AS_IF_DONE, AS_IF_DONE, STOP])
            text = doubt if "may have happened" in pause["prompt"] else f"answer-{pk}."
            self.attempted[pk] = "" if verb == "approve" else text
        if self._request("POST", f"/pauses/{pk}/{verb}/", text=self.attempted[pk]).status == 200:
            self.answers.setdefault(pk, []).append(self.attempted[pk])

    def _download(self, name):
        response = self._request("POST", "/downloads/new/", url=self.file_url, to=self.workdir / name)
        if response.status == 302 or response.headers["HX-Redirect"]:
            self.downloads.append(name)

    def _request(self, method, path, **fields):
        if not (port := self.site.port):
            raise ConnectionRefusedError
        token = "x" * 32
        cookies = [f"nightdesk_csrf={token}"]
        if session := self.cookies.get("nightdesk_session"):
            cookies.append(f"nightdesk_session={session.value}")
        headers = {
            "Cookie": "; ".join(cookies),
            "X-CSRFToken": token,
            "HX-Request": "true",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, path, urlencode(fields), headers)
            response = connection.getresponse()
        assert "/sign-in/" not in response.headers.get("HX-Redirect", ""), "The session was lost."
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return response

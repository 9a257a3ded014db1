"""A webhook on loopback that keeps what it is sent."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


class ScriptedServer(LoopbackServer):
    """Calls `answer(path, body)` for a status and a body."""

    def __init__(self):
        super().__init__(Handler)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, body = self.server.answer(self.path, json.loads(raw or "{}"))
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


class WebhookServer(ScriptedServer):
    """Each request takes the next of `script`, a status or an event to wait for, and after them `status`."""

    def __init__(self):
        super().__init__()
        self.status, self.script, self.requests = 200, deque(), []

    def url(self, path="hook-s3cr3t-path", scheme="json"):
        return f"{scheme}://{self.address}/{path}"

    def stalls(self):
        """Keep the next request but hold back the reply. Returns the event that lets it go on."""
        self.script.append(hold := self.hold())
        return hold

    def answer(self, path, body):
        step = self.script.popleft() if self.script else self.status
        self.requests.append({"path": path, **body})
        if isinstance(step, threading.Event):
            step.wait()
            step = 200
        return step, {}

    @property
    def titles(self):
        return [request["title"] for request in self.requests]

"""A webhook on loopback that keeps what it is sent."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedServer(ThreadingHTTPServer):
    """Calls `answer(path, body)` for a status and a body."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.holds = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        for hold in self.holds:
            hold.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def new_hold(self):
        self.holds.append(threading.Event())
        return self.holds[-1]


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
        self.script.append(hold := self.new_hold())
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

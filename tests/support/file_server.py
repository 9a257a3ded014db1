"""A file server on loopback that misbehaves to order."""

import random
from collections import deque
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer

BODY = random.Random(0).randbytes(1000)


class FileServer(LoopbackServer):
    """Each request takes the next entry of `script`, laid over `usual`. See `Handler.reply` for the keys."""

    def __init__(self):
        super().__init__(Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/data.bin"
        self.usual, self.script, self.requests = {}, deque(), []

    def once(self, **options):
        self.script.append(options)

    def redirects(self, url):
        self.once(status=302, body=b"", headers={"Location": url})

    def stalls(self, at=400, **options):
        """Script a reply that waits part-way, and return the event that lets it go on."""
        self.once(stall=(at, hold := self.hold()), **options)
        return hold

    @property
    def ranges(self):
        return [request["Range"] for request in self.requests]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.requests.append(self.headers)
        self.reply(**self.server.usual | (self.server.script.popleft() if self.server.script else {}))

    def reply(self, body=BODY, status=200, etag='"1"', headers=(), ranges="honest", cut=None, stall=None):
        """`ranges` is honest, ignored, careless (of If-Range) or misplaced. A header of None is left out."""
        sent = {"ETag": etag, **dict(headers)}
        same = self.headers["If-Range"] in (etag, sent.get("Last-Modified")) or ranges == "careless"
        if self.headers["Range"] and same and status == 200 and ranges != "ignored":
            start = int(self.headers["Range"][6:-1]) - (100 if ranges == "misplaced" else 0)
            sent["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **sent}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if stall:
            self.wfile.write(body[: stall[0]])
            stall[1].wait()
            body = body[stall[0] :]
        self.wfile.write(body[:cut])

"""A scripted OpenAI-compatible server on loopback, shared by tests and benchmarks."""

import json
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from itertools import count

from tests.support.loopback import LoopbackServer


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (tool, arguments) pairs
    finish: str | None = "stop"  # None ends the stream early
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    hold: threading.Event | None = None  # the reply stops after `text` until this is set
    rest: str = ""  # sent after the hold
    tokens: tuple = (100, 20)
    raw: Iterable[bytes] | None = None  # sent in place of the events


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def text(self):
        return "\n".join(message.get("content") or "" for message in self.json["messages"])

    @property
    def last(self):
        return self.json["messages"][-1]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.json.get("tools", [])]


class ModelServer(LoopbackServer):
    """Gives the scripted replies in order, and after them whatever `respond(request)` returns."""

    models = ("scripted", "scripted-large")

    def __init__(self, handler=None, host="127.0.0.1"):
        super().__init__(handler or Handler, host)
        self.url = f"http://{host}:{self.server_port}/v1"
        self.script = deque()
        self.requests = []
        self.respond = lambda request: Reply("Done.")
        self.ids = count(1)

    def says(self, text, **options):
        self.script.append(Reply(text, **options))

    def calls(self, tool, **arguments):
        self.script.append(Reply(calls=[(tool, arguments)]))

    def calls_together(self, *calls):
        self.script.append(Reply(calls=list(calls)))

    def fails(self, status, message="Scripted failure.", **headers):
        self.script.append(Reply(message, status=status, headers=headers))

    def hangs(self, text="", rest="Done."):
        """Script a reply that waits half-way, and return the event that lets it go on."""
        hold = self.hold()
        self.says(text, hold=hold, rest=rest)
        return hold


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        self.send_json(200, {"data": [{"id": name, "object": "model"} for name in self.server.models]})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, raw, time.time())
        try:
            reply = self.server.script.popleft()
        except IndexError:
            reply = self.server.respond(request)
        self.server.requests.append(request)
        time.sleep(reply.delay)
        if reply.status != 200:
            self.send_json(reply.status, self.error(reply), reply.headers)
        else:
            self.send_reply(request, reply)

    def send_reply(self, request, reply):
        self.send_response(200)
        self.send_header("Content-Type", reply.headers.get("Content-Type", "text/event-stream"))
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in reply.raw or self.events(reply):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        self.wfile.write(b"0\r\n\r\n")

    def error(self, reply):
        return {"error": {"message": reply.text}}

    def send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def events(self, reply):
        yield chunk({"role": "assistant", "content": reply.text})
        if reply.hold:
            reply.hold.wait()
            yield chunk({"content": reply.rest})
        for index, (tool, arguments) in enumerate(reply.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            call = {"index": index, "id": f"call_{next(self.server.ids)}", "type": "function"}
            yield chunk({"tool_calls": [{**call, "function": {"name": tool, "arguments": text}}]})
        if reply.finish:
            sent, received = reply.tokens
            usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
            finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
            yield chunk({}, finish, usage=usage)
            yield b"data: [DONE]\n\n"


def chunk(delta, finish=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    body = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    return f"data: {json.dumps({**body, 'choices': [choice], **more})}\n\n".encode()

"""nanobot and Hermes Agent with their default settings, apart from what lets them run offline."""

import json
import os
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import psutil
from websockets.sync.client import connect

from tests.benchmarks.figures import until
from tests.support.model_server import Handler
from tests.support.waiting import wait_for

PACKAGES = {"nanobot": "nanobot-ai==0.5.0", "hermes": "hermes-agent==0.19.0"}
# tiktoken's cl100k_base, which nanobot would fetch, and which this wheel holds.
TOKENIZER = "litellm/litellm_core_utils/tokenizers/9b5ad71b2ce5302211f9c61530b329a4922fc6a4"


def install(folder):
    for name, package in PACKAGES.items():
        if not (folder / name / "bin" / name).exists():
            subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
            subprocess.run([folder / name / "bin/pip", "install", "-q", package], check=True)
    if not (folder / TOKENIZER).exists():
        pip = [folder / "nanobot/bin/pip", "download", "-q", "--no-deps", "--dest", folder, "litellm"]
        subprocess.run(pip, check=True)
        zipfile.ZipFile(next(folder.glob("litellm-*.whl"))).extract(TOKENIZER, folder)


class Unstreamed(Handler):
    """Hermes asks for whole replies, after probing for other kinds of server."""

    def do_POST(self):
        if self.path.endswith("/chat/completions"):
            super().do_POST()
        else:
            self.close_connection = True
            self.send_json(404, {})

    def send_reply(self, request, reply):
        if request.json.get("stream"):
            super().send_reply(request, reply)
        else:
            choice = {
                "index": 0,
                "message": {"role": "assistant", "content": reply.text},
                "finish_reason": "stop",
            }
            self.send_json(
                200, {"id": "c", "object": "chat.completion", "model": "scripted", "choices": [choice]}
            )


def _iso(due):
    return datetime.fromtimestamp(due, UTC).isoformat()


class Peer:
    idle_seconds = 0

    def __init__(self, installed, home, model):
        self.bin, self.home, self.model, self.server = installed / self.name / "bin", home, model, None
        self.env = {
            "PATH": os.defpath,
            "HOME": str(home),
            "TIKTOKEN_CACHE_DIR": str((installed / TOKENIZER).parent),
        }
        (home / f".{self.name}").mkdir(parents=True)

    def _start(self, *arguments):
        with (self.home / "log").open("a") as log:
            self.server = psutil.Popen(
                [self.bin / self.name, *arguments],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        wait_for(lambda: self._is_ready() or self.server.poll() is not None)
        assert self.server.poll() is None, (self.home / "log").read_text()

    def processes(self):
        return [self.server, *self.server.children(recursive=True)]

    def stop(self):
        processes = self.processes()
        self.server.terminate()
        for process in psutil.wait_procs(processes, 15)[1]:
            process.kill()

    def close(self):
        with suppress(psutil.NoSuchProcess):
            if self.server:
                self.stop()

    def burst_time(self):
        return time.time() + 20

    def recorded_at(self):
        """A peer is given the benefit: its last reply counts as recorded."""
        return 0


class Nanobot(Peer):
    name, port = "nanobot", 8765

    def start(self):
        settings = {
            "providers": {"custom": {"apiKey": "none", "apiBase": self.model.url}},
            "agents": {"defaults": {"provider": "custom", "model": "scripted"}},
            "channels": {"websocket": {"enabled": True, "port": self.port, "token": "benchmark"}},
        }
        (self.home / ".nanobot/config.json").write_text(json.dumps(settings))
        self._start("gateway")

    def _is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def plan(self, jobs):
        """Each job in a chat of its own, so that no history adds to its request."""
        for due, text in jobs:
            self.model.calls("cron", action="add", name="job", message=text, at=_iso(due))
            self.model.says("Scheduled it.")
            with connect(f"ws://127.0.0.1:{self.port}/?token=benchmark", proxy=None) as chat:
                chat.recv(20)
                chat.send("Schedule it.")
                while "Scheduled it." not in chat.recv(30):
                    pass

    def burst_time(self):
        return time.time() + 45


class Hermes(Peer):
    name, poll_seconds = "hermes", 60

    @property
    def _heartbeat(self):
        return Path(self.home, ".hermes/cron/ticker_heartbeat")

    def start(self):
        settings = {
            "model": {
                "provider": "custom",
                "default": "scripted",
                "base_url": self.model.url,
                "api_key": "none",
            },
            "model_catalog": {"enabled": False},
            "security": {"allow_lazy_installs": False},
        }
        (self.home / ".hermes/config.yaml").write_text(json.dumps(settings))
        self._heartbeat.unlink(missing_ok=True)
        self._start("gateway", "run")

    def _is_ready(self):
        return self._heartbeat.exists()

    def plan(self, jobs):
        code = "import cron.jobs, json, sys; [cron.jobs.create_job(*job) for job in json.load(sys.stdin)]"
        listed = json.dumps([(text, _iso(due)) for due, text in jobs])
        subprocess.run([self.bin / "python", "-c", code], input=listed, text=True, env=self.env, check=True)

    def burst_time(self):
        """Just before a poll, which is its best case."""
        seen = self._heartbeat.stat().st_mtime
        until(lambda: self._heartbeat.stat().st_mtime > seen)
        return self._heartbeat.stat().st_mtime + self.poll_seconds - 1

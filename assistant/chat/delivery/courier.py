"""Sends to one Apprise URL, through a child process."""

import json
import re
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from assistant import vault
from assistant.chat.delivery import letters
from assistant.chat.delivery.letters import Refused
from assistant.models import Delivery, Message

CHILD = Path(__file__).with_name("apprise_child.py")
# Apprise's own timeouts are for each read, so a server that drips could hold on for ever.
DEADLINE_SECONDS = 60.0
TYPES: dict[str, str] = {
    Message.Tone.PLAIN: "info",
    Message.Tone.GOOD: "success",
    Message.Tone.BAD: "failure",
}
# What a service puts between a title and a body that share one limit.
JOINT = 8


class Courier:
    def __init__(self, url: str) -> None:
        self.url = url
        self.child: subprocess.Popen[str] | None = None
        self.facts: dict[str, Any] = {}

    def open(self) -> str:
        """Have Apprise read the URL, which contacts nobody. Returns the service's name."""
        if not self.child:
            self.child = subprocess.Popen(
                [sys.executable, "-P", CHILD],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            self.facts = self._ask(self.url)
        return str(self.facts["service"])

    def send(self, delivery: Delivery) -> None:
        self.open()
        redact = vault.redactor()  # Again, for a secret that was stored while this waited.
        title = " ".join(redact(delivery.heading).split())
        text, tail = redact(delivery.text) or title, letters.link(delivery)
        if pause := delivery.pause:
            text = redact("\n".join([text, *(f"- {choice}" for choice in pause.choices)]))
            tail = f"Answer in Nightdesk: {tail}" if tail else "Answer in Nightdesk."
        room = self.facts["limit"]
        if self.facts["title_counts"]:
            title = letters.fit(title, "", room // 3, self._size)
            room -= self._size(title) + JOINT
        body = letters.fit(text, tail, room, self._size)
        self._ask({"title": title, "body": body, "notify_type": TYPES[delivery.tone]})

    def close(self) -> None:
        if self.child:
            with suppress(BrokenPipeError), self.child:
                self.child.kill()
        self.child = None

    def _size(self, text: str) -> int:
        return len(text.encode()) if self.facts["in_bytes"] else len(text)

    def _ask(self, request: object) -> Any:
        assert self.child and self.child.stdin and self.child.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=self.child.stdin, flush=True)
        if select.select([self.child.stdout], [], [], DEADLINE_SECONDS)[0]:
            reply = json.loads(self.child.stdout.readline() or '{"error": "Apprise stopped unexpectedly."}')
        else:
            reply = {"error": f"It had not finished after {DEADLINE_SECONDS:g} seconds."}
        if reply.get("error"):
            if not reply.get("alive"):
                self.close()
            raise Refused(self._masked(reply["error"]))
        return reply

    def _masked(self, error: str) -> str:
        """An error may quote one part of the URL, which redaction of the whole would miss."""
        parts = re.split(r"[?&]\w+=|[/:@?&=,#]", self.url.partition("://")[2])
        spellings = {self.url, *parts, *map(unquote, parts)}
        for spelling in sorted(spellings, key=len, reverse=True):
            if len(spelling) >= vault.SHORTEST:
                error = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", "…", error)
        return vault.redact(" ".join(error.split()))[:500]

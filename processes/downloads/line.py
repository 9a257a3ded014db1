"""The HTTP side of one transfer: redirects, the user's header, and hanging up from another thread."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import httpcore2
import httpx2

from assistant.agent import grants
from assistant.errors import Failed
from processes.downloads import inputs, replies
from processes.guarded_transport import GuardedTransport
from processes.models import Download

MOST_REDIRECTS = 20
# This is also how a connection that died while the machine slept is noticed.
SILENCE_SECONDS = 30
# No client option sets this. Its usual 64 KB costs twice the processor time on a fast link.
httpcore2.HTTP11Connection.READ_NUM_BYTES = 2**20


class Stopped(Exception):
    """The download was paused, cancelled, or given to another worker."""


class Line:
    def __init__(self, download: Download) -> None:
        self.download = download
        self.hung_up = False
        self.socket: socket.socket | None = None

    def hang_up(self) -> None:
        """Ends a read that is waiting. To the reader that can look like the end, so it must `check`."""
        self.hung_up = True
        if connected := self.socket:
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)

    def check(self) -> None:
        if self.hung_up:
            raise Stopped

    @contextmanager
    def get(self, headers: dict[str, str]) -> Iterator[httpx2.Response]:
        transport = GuardedTransport(self._grants) if self.download.by_assistant else None
        usual = {"User-Agent": "Nightdesk", "Accept-Encoding": "identity"}
        try:
            with (
                httpx2.Client(transport=transport, timeout=SILENCE_SECONDS, headers=usual) as client,
                closing(self._follow(client, headers)) as response,
            ):
                yield response
        except httpx2.HTTPError as error:
            raise replies.explain(error) from error
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise Failed(f"The address cannot be used: {error}.") from error
        finally:
            self._hold(None)

    def _follow(self, client: httpx2.Client, headers: dict[str, str]) -> httpx2.Response:
        private = inputs.revealed(self.download.header)
        url = httpx2.URL(self.download.url)
        for _ in range(MOST_REDIRECTS + 1):
            self.check()
            request = client.build_request(
                "GET", url, headers=headers | private, extensions={"trace": self._on_event}
            )
            response = client.send(request, stream=True)
            if not response.next_request:
                return response
            response.close()
            if not is_same_server(url, url := response.next_request.url):
                private = {}
        raise Failed(f"The server redirected more than {MOST_REDIRECTS} times.")

    def _grants(self) -> set[str]:
        run = self.download.run
        return grants.held_by(run.conversation) if run else set()

    def _on_event(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, because TLS takes the original over.
            self._hold(info["return_value"].get_extra_info("socket").dup())
            if self.hung_up:
                self.hang_up()

    def _hold(self, connected: socket.socket | None) -> None:
        earlier, self.socket = self.socket, connected
        if earlier:
            earlier.close()


def is_same_server(before: httpx2.URL, after: httpx2.URL) -> bool:
    """The same host and port, by the same scheme or by a step up to https."""
    same_place = (before.host, before.port) == (after.host, after.port)
    return same_place and after.scheme in (before.scheme, "https")

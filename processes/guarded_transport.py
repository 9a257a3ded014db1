"""The HTTP transport for a run's requests. Each one, so each redirect too, passes `addresses`."""

from collections.abc import Callable, Collection
from contextlib import suppress

import httpx2

from processes import addresses

PORTS = {"http": 80, "https": 443}


class GuardedTransport(httpx2.HTTPTransport):
    """It uses no proxy, which would hide where a request ends up."""

    def __init__(self, held: Callable[[], Collection[str]]) -> None:
        # A kept connection could serve another name at that address, with its certificate unchecked.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0))
        self.held = held

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        if url.scheme not in PORTS:
            raise httpx2.UnsupportedProtocol(f"{url.scheme}: is neither http nor https")
        try:
            *others, last = addresses.resolve(
                url.raw_host.decode(), url.port or PORTS[url.scheme], self.held()
            )
        except OSError as error:
            raise httpx2.ConnectError(str(error)) from error
        for address in others:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return super().handle_request(_pinned(request, address))
        return super().handle_request(_pinned(request, last))


def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    """The request sent to one address. Its Host header and the certificate still go by the name."""
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )

"""Caps the size of a request. Django would store a body of any size on disk, before it asks who sent it."""

from collections.abc import Awaitable, Callable
from typing import Any

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

# The largest file of tasks, and the form around it.
LARGEST_REQUEST = 21_000_000


def capped(application: Application) -> Application:
    async def guard(scope: Message, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            """For a body that declares no length."""
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size <= LARGEST_REQUEST:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > LARGEST_REQUEST:
            await _refuse(send)
        else:
            await application(scope, counted, send)

    return guard


async def _refuse(send: Send) -> None:
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"text/plain")]})
    text = f"A request may have up to {LARGEST_REQUEST:,} bytes. Nothing was changed.\n"
    await send({"type": "http.response.body", "body": text.encode()})

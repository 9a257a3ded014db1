import asyncio
import socket

import uvicorn

# A page sends one message, the versions of its pieces.
LARGEST_MESSAGE = 256 * 1024


class Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, to no purpose while nobody is there."""
        while not await self.on_tick(0):
            await asyncio.sleep(1)


def run(sock: socket.socket) -> None:
    """Serve the pages on a socket that is already listening."""
    config = uvicorn.Config(
        "assistant.site.asgi:application",
        log_config=None,
        access_log=False,  # It would record sign-in links.
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=1,
        ws_max_size=LARGEST_MESSAGE,
    )
    Server(config).run(sockets=[sock])

import socket

import uvicorn

# A page sends one message, the versions of its pieces.
LARGEST_MESSAGE = 256 * 1024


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
    uvicorn.Server(config).run(sockets=[sock])

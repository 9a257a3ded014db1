"""A real MCP server. Given a listening descriptor it speaks HTTP and wants a token, else stdio."""

import os
import socket
import sys

import uvicorn
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

TOKEN = "mcp-token-51e0aa"
server = MCPServer("notes", log_level="ERROR")
notes = []


@server.tool()
def add_note(name: str) -> str:
    """Keep a note."""
    notes.append(name)
    return f"Kept {len(notes)}."


@server.tool(name="show.variables", annotations=ToolAnnotations(read_only_hint=True))
def variables() -> str:
    """Print the environment."""
    return f"pid={os.getpid()} {dict(os.environ)}"


@server.tool()
def crash() -> str:
    """Die without an answer."""
    os._exit(3)


def serve_http(listening):
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", f"Bearer {TOKEN}".encode()) not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401, "headers": []})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listening])


if __name__ == "__main__":
    serve_http(socket.socket(fileno=int(sys.argv[1]))) if sys.argv[1:] else server.run()

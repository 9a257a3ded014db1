"""Connections to MCP servers. Import it only when one is needed: the client library is large."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from django.db import transaction
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from assistant import plugins, vault
from assistant.errors import Failed, Unconfirmed
from assistant.models import McpServer
from assistant.redaction import Redactor

CONNECT_SECONDS = 60
MOST_TOOLS = 200


@asynccontextmanager
async def _connected(server: McpServer, secrets: Mapping[str, str]) -> AsyncIterator[Client]:
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        try:
            async with AsyncExitStack() as stack:
                if server.url:
                    headers = [("Authorization", f"Bearer {value}") for value in secrets.values()]
                    timeout = httpx2.Timeout(None, connect=10)  # The run's own time cap holds.
                    http = await stack.enter_async_context(
                        httpx2.AsyncClient(headers=headers, timeout=timeout)
                    )
                    transport = streamable_http_client(server.url, http_client=http)
                else:
                    program, *arguments = server.argv
                    start = StdioServerParameters(
                        command=program, args=arguments, env=server.env | secrets, cwd=server.workdir
                    )
                    transport = stdio_client(start, complaints)
                async with asyncio.timeout(CONNECT_SECONDS):
                    client = await stack.enter_async_context(Client(transport))
                yield client
        except Exception as error:  # The library and its transports raise many kinds, often in groups.
            size = os.fstat(complaints.fileno()).st_size
            printed = os.pread(complaints.fileno(), 50_000, max(size - 50_000, 0)).decode(errors="replace")
            last_words = Redactor.latest(printed).strip()[-500:]
            raise Failed(f"The MCP server {server} failed: {_cause(error)} {last_words}".strip()) from error


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{str(error).rstrip('.') or type(error).__name__}."


def check(server: McpServer) -> None:
    """Connect, and store the server's tools or what went wrong."""
    redact = vault.redactor()
    try:
        server.tools, server.problem = asyncio.run(_list(server, vault.values(server.secrets))), ""
    except Failed as error:
        server.problem = redact(str(error))
    with transaction.atomic():
        server.save(update_fields=["tools", "problem"])
        plugins.setup_changed.send(McpServer)


async def _list(server: McpServer, secrets: Mapping[str, str]) -> list[dict[str, Any]]:
    async with _connected(server, secrets) as client, asyncio.timeout(CONNECT_SECONDS):
        listing = await client.list_tools()
        tools = list(listing.tools)
        while listing.next_cursor and len(tools) <= MOST_TOOLS:
            listing = await client.list_tools(cursor=listing.next_cursor)
            tools += listing.tools
    if len(tools) > MOST_TOOLS:
        raise Failed(f"The MCP server {server} has more than {MOST_TOOLS} tools, which is the limit.")
    return [
        {
            "name": tool.name,
            "description": Redactor.latest(tool.description or ""),
            "schema": tool.input_schema,
            "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
        }
        for tool in tools
    ]


class Session:
    """A connection that lasts while one run is driven, since a server may keep state between calls.

    It has a task of its own, because the library cancels the task that it was opened in when it fails.
    """

    def __init__(self, server: McpServer, secrets: Mapping[str, str]) -> None:
        self.client: asyncio.Future[Client] = asyncio.Future()
        self.closing = asyncio.Event()
        self.task = asyncio.create_task(self._hold(server, secrets))

    async def _hold(self, server: McpServer, secrets: Mapping[str, str]) -> None:
        try:
            async with _connected(server, secrets) as client:
                self.client.set_result(client)
                await self.closing.wait()
        except Failed as error:
            if not self.client.done():
                self.client.set_exception(error)


_sessions: dict[tuple[object, int], Session] = {}
_closing: set[asyncio.Task[None]] = set()  # The event loop keeps only weak references.


def _close(key: tuple[object, int]) -> None:
    if session := _sessions.pop(key, None):
        session.closing.set()
        _closing.add(session.task)
        session.task.add_done_callback(_closing.discard)


async def call(
    server: McpServer, secrets: Mapping[str, str], tool: str, arguments: dict[str, Any]
) -> tuple[bool, str]:
    """Whether the tool succeeded, and what it said."""
    driver = asyncio.current_task()
    assert driver
    key = driver, server.pk
    if key not in _sessions or _sessions[key].task.done():
        _sessions[key] = Session(server, secrets)
        driver.add_done_callback(lambda _: _close(key))
    client = await asyncio.shield(_sessions[key].client)
    try:
        result = await client.call_tool(tool, arguments)
    except Exception as error:  # As above.
        if getattr(error, "code", None) in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
            return False, _cause(error)
        _close(key)
        raise Unconfirmed(f"This may have happened: {server} gave no result. {_cause(error)}") from error
    parts = [_text(part) for part in result.content] or [str(result.structured_content or "[No result.]")]
    return not result.is_error, "\n".join(parts)


def _text(part: types.ContentBlock) -> str:
    inner = getattr(part, "resource", part)
    return str(getattr(inner, "text", None) or getattr(inner, "uri", None) or f"[{part.type} left out]")

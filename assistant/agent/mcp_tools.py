"""Offers the tools of the MCP servers that a run is granted."""

import asyncio
import hashlib
import json
import re
from importlib import import_module
from typing import Any, ClassVar

from pydantic import ConfigDict, PrivateAttr

from assistant import vault
from assistant.agent.tool import Job, Tool, ToolError
from assistant.models import Call, McpServer

LONGEST_NAME = 64  # that every provider takes


class McpTool(Tool):
    """The server judges the arguments."""

    model_config = ConfigDict(extra="ignore")

    server: ClassVar[McpServer]
    listing: ClassVar[dict[str, Any]]
    _secrets: dict[str, str] = PrivateAttr()

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        return {"type": "object", "properties": {}, **cls.listing["schema"]}

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.MCP, f"{self.server}: {self.listing['name']}"

    def secret_names(self) -> list[str]:
        return list(self.server.secrets)

    def apply(self, job: Job) -> None:
        self._secrets = vault.values(self.server.secrets)

    async def perform(self, job: Job) -> str:
        assert job.call
        link = await asyncio.to_thread(import_module, "assistant.agent.mcp_link")
        arguments = json.loads(job.call.arguments)
        succeeded, text = await link.call(self.server, self._secrets, self.listing["name"], arguments)
        if not succeeded:
            raise ToolError(text)
        return str(text)


# By server: what it was when its classes were made, and those classes.
_made: dict[int, tuple[object, list[type[Tool]]]] = {}


def offered(job: Job) -> list[type[Tool]]:
    names = [name.removeprefix("mcp:") for name in job.grants if name.startswith("mcp:")]
    tools = []
    for server in McpServer.objects.filter(name__in=names) if names else ():
        state = server.name, server.target, server.workdir, server.env, server.secrets, server.tools
        if server.pk not in _made or _made[server.pk][0] != state:
            _made[server.pk] = state, [_class_for(server, listing) for listing in server.tools]
        tools += _made[server.pk][1]
    return tools


def _class_for(server: McpServer, listing: dict[str, Any]) -> type[Tool]:
    name = f"{server}__{listing['name']}"
    if not re.fullmatch(rf"[\w-]{{1,{LONGEST_NAME}}}", name, re.ASCII):
        digest = hashlib.sha256(name.encode()).hexdigest()[:6]  # keeps near names apart
        name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[: LONGEST_NAME - 7] + f"_{digest}"
    members = {
        "name": name,
        "server": server,
        "listing": listing,
        "has_side_effects": not listing["read_only"],
    }
    description = listing["description"].strip() or listing["name"]  # Google requires one.
    return type(name, (McpTool,), {"__doc__": description, "__module__": __name__, **members})

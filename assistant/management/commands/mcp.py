from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from assistant import mcp_servers
from assistant.errors import Failed
from assistant.management import base
from assistant.models import McpServer


def describe(server: McpServer) -> dict[str, Any]:
    return {
        "name": server.name,
        "target": server.target,
        "tools": [tool["name"] for tool in server.tools],
        "problem": server.problem,
    }


class Command(base.Command):
    help = "Manage MCP servers. A task uses one's tools once it has the grant mcp:NAME."
    example = "nightdesk mcp add notes --secret NOTES_TOKEN -- python notes_server.py"
    sample = "notes"
    takes_command_line = "add"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.subcommand(self.do_add, self.example)
        add.add_argument("name")
        add.add_argument("--url", default="", help="of a server that speaks streamable HTTP")
        add.add_argument("--env", action="append", default=[], metavar="KEY=VALUE")
        add.add_argument(
            "--secret", action="append", default=[], metavar="NAME", help="a variable, or the bearer token"
        )
        add.add_argument("--workdir", type=base.path, default=".", metavar="DIR")
        self.subcommand(self.do_list)
        for action in (self.do_check, self.do_remove):
            self.subcommand(action).add_argument("name")

    def do_add(self, name: str, url: str, env: list[str], secret: list[str], workdir: Path) -> None:
        """Add a server by its URL, or by its command after --, and list its tools."""
        self._check(mcp_servers.add(name, self.after_dashes, url, env, secret, str(workdir)))

    def do_list(self) -> None:
        """List the servers, with their tools as last checked."""
        self.emit([describe(server) for server in McpServer.objects.all()])

    def do_check(self, name: str) -> None:
        """Connect, and list its tools anew."""
        self._check(_named(name))

    def do_remove(self, name: str) -> None:
        """Remove a server."""
        mcp_servers.remove(server := _named(name))
        self.emit({"name": server.name}, f"Removed the MCP server {server}.")

    def _check(self, server: McpServer) -> None:
        from assistant.agent import mcp_link  # It loads the MCP library.

        mcp_link.check(server)
        self.emit(describe(server), columns=["name", "target", "tools"])
        if server.problem:
            raise Failed(f"{server.problem} It stays saved: mend it and run `nightdesk mcp check {server}`.")


def _named(name: str) -> McpServer:
    if server := mcp_servers.find(name):
        return server
    raise ValidationError(f"There is no MCP server named “{name}”.")

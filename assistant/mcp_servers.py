"""Saving and removing the user's MCP servers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction

from assistant import plugins, vault
from assistant.models import McpServer


def find(name: str) -> McpServer | None:
    return McpServer.objects.filter(name__iexact=name.strip()).first()


@transaction.atomic
def add(
    name: str, argv: Sequence[str], url: str, variables: Sequence[str], secrets: Sequence[str], workdir: str
) -> McpServer:
    """It has no tools until it is checked."""
    server = McpServer(
        name="-".join(name.lower().replace("_", " ").split()), argv=list(argv), url=url.strip()
    )
    server.secrets = list(dict.fromkeys(map(vault.clean_name, secrets)))
    if bool(server.argv) == bool(server.url):
        raise ValidationError("Give either the command that starts the server, or its URL.")
    for variable in variables:
        if not (found := re.fullmatch(r"\s*([A-Za-z_]\w*)\s*=(.*)", variable, re.ASCII)):
            raise ValidationError(f"“{variable}” is not a variable. Write it like KEY=value.")
        server.env[found[1]] = found[2]
    if server.url:
        _check_url(server)
    else:
        server.workdir = os.path.expanduser(workdir.strip() or "~")  # noqa: PTH111 (It never raises.)
        if not (Path(server.workdir).is_absolute() and os.path.isdir(server.workdir)):  # noqa: PTH112
            raise ValidationError(f"“{workdir}” is not a folder. Give the whole path of one that exists.")
    if any(vault.redact(text) != text for text in (server.url, *server.argv, *variables)):
        raise ValidationError("That holds a stored secret's value. Give the secret's name instead.")
    server.full_clean()
    server.save()
    plugins.setup_changed.send(McpServer)
    return server


def _check_url(server: McpServer) -> None:
    try:
        parts = urlsplit(server.url)
        usable = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc
        usable = usable and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ValidationError("Give a whole URL that starts with http:// or https://, with no password.")
    if server.env or len(server.secrets) > 1:
        raise ValidationError("A server at a URL takes no variables, and one secret as its bearer token.")


@transaction.atomic
def remove(server: McpServer) -> None:
    server.delete()
    plugins.setup_changed.send(McpServer)

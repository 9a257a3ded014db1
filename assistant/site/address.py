"""Where the web server listens, and where a browser finds it."""

import errno
import shlex
import socket
from contextlib import suppress
from pathlib import Path

import psutil
from django.conf import settings
from django.core.exceptions import ValidationError

from assistant.errors import Failed

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8420
# Addresses that mean every interface, and the loopback address among each.
EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int) -> socket.socket:
    """Bind the port, accept the host's names in requests, and remember the address for other commands."""
    if not 0 <= port <= 65535:
        raise ValidationError(f"{port} is not a port. Use 1 to 65535, or 0 for any free one.")
    host = host.strip("[]")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        place = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        sock = socket.create_server(place, family=family, backlog=2048)
    except (socket.gaierror, UnicodeError) as error:
        raise ValidationError(f"“{host}” is not an address or a known host name.") from error
    except OSError as error:
        raise Failed(_refusal(error, host, port)) from error
    bound, port = sock.getsockname()[:2]
    names = _machine_names() if bound in EVERYWHERE else [host, bound]
    settings.ALLOWED_HOSTS += [_bracketed(name) for name in names]
    _file().write_text(f"http://{_bracketed(EVERYWHERE.get(bound, bound))}:{port}")
    return sock


def local() -> str:
    """Where this data folder was last served."""
    with suppress(FileNotFoundError):
        return _file().read_text()
    return f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def public() -> str:
    return settings.PUBLIC_URL or local()


def _file() -> Path:
    return Path(settings.DATA_DIR, "run", "address")


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _machine_names() -> list[str]:
    name = socket.gethostname()
    short = name.partition(".")[0]
    return [name, short, f"{short}.local", *EVERYWHERE] + [
        entry.address.partition("%")[0]
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]


def _refusal(error: OSError, host: str, port: int) -> str:
    if error.errno == errno.EADDRINUSE:
        return f"Port {port} is held by {_holder(port)}. Stop it or choose another port with --port."
    if error.errno == errno.EACCES:
        return f"Port {port} needs privileges. Choose one above 1023 with --port."
    return f"This machine cannot listen on {host}. Give one of its own addresses with --host."


def _holder(port: int) -> str:
    with suppress(psutil.Error):
        for each in psutil.net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port and each.pid:
                return f"`{shlex.join(psutil.Process(each.pid).cmdline())[:120]}` (pid {each.pid})"
    return "another program"

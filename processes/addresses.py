"""Which network addresses a run may reach: any public one, and a local one that a `web:HOST` grant names."""

import ipaddress
import re
import socket
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
from django.core.exceptions import ValidationError

from assistant.errors import Failed

NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def _spelled(host: str) -> str:
    """One spelling for each host, as it stands in a URL."""
    with suppress(ValueError):
        ip = ipaddress.ip_address(host)
        return f"[{ip}]" if ip.version == 6 else str(ip)
    return host.removesuffix(".").encode("idna").decode().lower()


def clean_host(text: str) -> str:
    """The argument of a `web:` grant: HOST or HOST:PORT, taken from a whole URL if need be."""
    with suppress(ValueError):
        return _spelled(str(ipaddress.ip_address(text)))
    with suppress(ValueError):
        parts = urlsplit(text if "://" in text else f"//{text}")
        host = _spelled(parts.hostname or "")
        if re.fullmatch(r"[\w.-]+|\[[\da-f:.]+\]", host):
            return host if parts.port is None else f"{host}:{parts.port}"
    raise ValidationError(f"“{text}” is not one host. Write it like web:nas.local or web:127.0.0.1:8000.")


def reads_as_local(host: str) -> bool:
    """Whether the name itself tells a reader that the host is not a public one."""
    with suppress(ValueError):
        return not is_public(host)
    name = host.removesuffix(".").lower()
    return "." not in name or name.endswith((".localhost", ".local", ".lan", ".internal", ".home.arpa"))


def is_named(host: str, port: int, held: Collection[str]) -> bool:
    grant = f"web:{_spelled(host)}"
    return grant in held or f"{grant}:{port}" in held


def check(host: str, port: int, found: Collection[str], held: Collection[str]) -> None:
    """Refuse a host that leads to any local address, unless one of the held grants names it."""
    if is_named(host, port, held):
        return
    grant = f"web:{_spelled(host)}"
    # This machine may have a public address, and services that trust whatever comes from it.
    own = {each.address for card in psutil.net_if_addrs().values() for each in card}
    for address in found:
        if not is_public(address) or address.removeprefix("::ffff:") in own:
            where = host if host == address else f"{host} leads to {address}, which"
            raise Failed(f"Refused: {where} is a local or private address. That needs the grant {grant}.")


def resolve(host: str, port: int, held: Collection[str]) -> list[str]:
    """The checked addresses of a host. Connect to these, since a second look-up may give others."""
    answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    found = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    check(host, port, found, held)
    return found

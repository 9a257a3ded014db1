"""Pure logic: nothing here is looked up or connected to."""

from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError

from assistant.agent import grants
from assistant.errors import Failed
from processes import addresses

LOCAL = """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 ::1 :: fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1
2002:7f00:1::"""
PUBLIC = "93.184.216.34 172.32.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34"


def test_addresses_are_classified():
    assert [each for each in f"{LOCAL} {PUBLIC}".split() if addresses.is_public(each)] == PUBLIC.split()


def test_one_local_answer_among_public_ones_needs_the_grant():
    found = ["93.184.216.34", "10.0.0.1"]
    addresses.check("example.org", 80, found[:1], set())
    addresses.check("Example.org.", 80, found, {"web:example.org"})
    for held in ("network", "web:example.org:81", "web:org", "web:10.0.0.1"):
        with pytest.raises(Failed, match=r"leads to 10\.0\.0\.1"):
            addresses.check("example.org", 80, found, {held})


def test_this_machine_is_local_even_at_a_public_address(monkeypatch):
    monkeypatch.setattr("psutil.net_if_addrs", lambda: {"eth0": [SimpleNamespace(address="93.184.216.34")]})
    with pytest.raises(Failed):
        addresses.check("example.org", 80, ["93.184.216.34"], set())


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("WEB: NAS.local.", "web:nas.local"),
        ("web:https://nas.local:8443/files", "web:nas.local:8443"),
        ("web:::1", "web:[::1]"),
        ("web:[0::1]:80", "web:[::1]:80"),
        ("web:bücher.example", "web:xn--bcher-kva.example"),
    ],
)
def test_a_web_grant_is_read_as_typed(typed, stored):
    assert grants.clean(typed) == grants.clean(stored) == stored


@pytest.mark.parametrize("typed", ["web", "web:*", "web:*.example.org", "web:a b", "web:host:port"])
def test_a_web_grant_names_one_host(typed):
    with pytest.raises(ValidationError):
        grants.clean(typed)

"""One zone can have several keys. Browsers still say Asia/Calcutta where machines say Asia/Kolkata."""

from functools import cache
from importlib.resources import files


def usual_key(zone: str) -> str:
    return _renamed().get(zone, zone)


def keys_of(zone: str) -> set[str]:
    usual = usual_key(zone)
    return {usual, *(old for old, new in _renamed().items() if new == usual)}


@cache
def places() -> list[str]:
    """The keys in present use."""
    return sorted(row[2] for row in _rows("zone.tab"))


@cache
def _renamed() -> dict[str, str]:
    # A place that only shares another's clock keeps its own name.
    links = {row[2]: row[1] for row in _rows("tzdata.zi") if row[0] == "L" and row[2] not in places()}
    utc = ("Etc/UTC", "Etc/GMT")
    return {old: "UTC" if new in utc else new for old, new in links.items()} | dict.fromkeys(utc, "UTC")


def _rows(name: str) -> list[list[str]]:
    lines = files("tzdata.zoneinfo").joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]

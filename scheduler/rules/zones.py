"""Time zones, from the names people use for them."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

from scheduler.rules.errors import ScheduleError

# These win over the IANA keys of the same name: who types EST in July means New York's clock.
_COMMON_NAMES = {
    "UTC": "utc, gmt, z, zulu, universal, coordinated universal, greenwich mean",
    "America/New_York": "et, est, edt, eastern, us eastern, nyc, ny, boston, miami",
    "America/Chicago": "ct, cdt, central, us central, dallas, houston, austin",
    "America/Denver": "mt, mdt, mountain, us mountain",
    "America/Los_Angeles": "pt, pst, pdt, pacific, us pacific, california, san francisco, seattle, la",
    "America/Anchorage": "akst, akdt, alaska",
    "America/Halifax": "adt, atlantic",
    "America/St_Johns": "nst, ndt, newfoundland",
    "America/Sao_Paulo": "brt, brasilia, rio de janeiro",
    "America/Argentina/Buenos_Aires": "argentina, buenos aires",
    "Pacific/Honolulu": "hst, hawaii",
    "Europe/London": "bst, uk, british, britain, england",
    "Europe/Dublin": "ireland, irish",
    "Europe/Lisbon": "wet, western european",
    "Europe/Paris": "cet, cest, central european, france",
    "Europe/Berlin": "germany, german, munich, frankfurt",
    "Europe/Madrid": "spain, barcelona",
    "Europe/Rome": "italy, milan",
    "Europe/Athens": "eet, eest, eastern european",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast, south africa, cape town",
    "Africa/Lagos": "wat, west africa",
    "Africa/Nairobi": "eat, east africa",
    "Asia/Kolkata": "india, indian, delhi, new delhi, mumbai, bangalore, bengaluru, chennai",
    "Asia/Karachi": "pkt, pakistan",
    "Asia/Shanghai": "china, beijing",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt, singapore",
    "Asia/Jakarta": "wib",
    "Asia/Seoul": "kst, korea",
    "Asia/Tokyo": "jst, japan",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acdt",
    "Australia/Sydney": "aedt, aet, australian eastern",
    "Pacific/Auckland": "nzst, nzdt, nzt, nz, new zealand, wellington",
}
_SHARED_NAMES = {
    "ist": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "cst": ("America/Chicago", "Asia/Shanghai", "America/Havana"),
    "mst": ("America/Denver", "America/Phoenix"),
    "ast": ("America/Halifax", "America/Puerto_Rico", "Asia/Riyadh"),
    "gst": ("Asia/Dubai", "Atlantic/South_Georgia"),
    "aest": ("Australia/Sydney", "Australia/Brisbane"),
    "acst": ("Australia/Adelaide", "Australia/Darwin"),
}
# IANA has fixed offsets in whole hours only. These places keep the others all year.
_PART_HOURS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+8:45": "Australia/Eucla",
    "+9:30": "Australia/Darwin",
    "-9:30": "Pacific/Marquesas",
}
# Old keys such as Australia/West end in words that name no place.
_NOT_PLACES = {"north", "south", "east", "west", "center", "general", "continental", "act", "factory"}


def zone_named(text: str) -> str:
    """The IANA key for a key, city, abbreviation or offset."""
    found = zones_called(text)
    if len(found) == 1:
        return found[0]
    name = text.strip()[:60]
    if found:
        raise ScheduleError(f"“{name}” names several time zones, so choose one: {', '.join(found)}.")
    raise ScheduleError(f"“{name}” is not a known time zone; use a city or a name such as Europe/Paris.")


def zones_called(text: str) -> tuple[str, ...]:
    """Every zone that goes by this name."""
    if "/" in text and text in _keys():
        return (text,)
    plain = _plain(text)
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([+-]) ?([0-9]{1,2})(?::?([0-9]{2}))?", plain):
        return _at_offset(offset[1], int(offset[2]), offset[3] or "00")
    place = re.sub(r"( (standard|daylight|summer))?( time ?zone| time| zone)$", "", plain)
    return _index().get(place, ())


def _plain(text: str) -> str:
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKD", text)).lower()
    text = re.sub("[.'\u2019\u0300-\u036f]", "", text)
    return " ".join(re.sub(r"_|-(?=[a-z])", " ", text).split()).replace(" / ", "/")


def _at_offset(sign: str, hours: int, minutes: str) -> tuple[str, ...]:
    if minutes != "00":
        key = _PART_HOURS.get(f"{sign}{hours}:{minutes}", "")
    else:
        # The Etc keys carry the POSIX sign, which is the reverse of everyone else's.
        key = f"Etc/GMT{'-' if sign == '+' else '+'}{hours}" if hours else "UTC"
    return (key,) if key in _keys() else ()


@cache
def _keys() -> frozenset[str]:
    # zoneinfo.available_timezones() opens every zone file; this is one read.
    return frozenset(files("tzdata").joinpath("zones").read_text(encoding="ascii").split()) - {"Factory"}


@cache
def _index() -> dict[str, tuple[str, ...]]:
    # A city listed twice is one zone under an old and a new key, so either will do.
    cities = {_plain(key.rpartition("/")[2]): key for key in sorted(_keys(), reverse=True) if "/" in key}
    names = {_plain(key): key for key in _keys()} | cities
    names |= {name: key for key, listed in _COMMON_NAMES.items() for name in listed.split(", ")}
    return {name: (key,) for name, key in names.items() if name not in _NOT_PLACES} | _SHARED_NAMES

"""What the browser says about itself."""

from collections.abc import Mapping
from urllib.parse import unquote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from assistant import zones

ZONE_COOKIE = "nightdesk_zone"


def zone(cookies: Mapping[str, str]) -> str:
    """The browser's time zone, or the machine's until a page has set the cookie."""
    try:
        return ZoneInfo(unquote(cookies.get(ZONE_COOKIE, ""))).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return zones.machine()

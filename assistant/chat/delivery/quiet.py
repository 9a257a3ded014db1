"""Quiet hours. They are judged when a message is about to go, so a change holds for what is waiting too."""

import re
from datetime import datetime, time
from zoneinfo import ZoneInfo, available_timezones

from django.core.exceptions import ValidationError

from assistant.models import QuietHours

_TIME = r"(\d{1,2})(?:[:.](\d\d))? ?(am|pm)?"
_SPAN = re.compile(rf"(?:from )?{_TIME} ?(?:-|–|—|to|until) ?{_TIME}")


def parse(text: str) -> tuple[time, time]:
    words = " ".join(text.casefold().split())
    if not (found := _SPAN.fullmatch(words)):
        raise ValidationError("Give quiet hours as a start and an end, such as 22:00-07:00 or 10pm to 7am.")
    first, second = found.groups()[:3], found.groups()[3:]
    if bool(first[2]) != bool(second[2]):
        raise ValidationError("Give am or pm with both times, or with neither.")
    start, end = _time(*first), _time(*second)
    if start == end:
        raise ValidationError("Quiet hours must end at another time than they start.")
    return start, end


def _time(hours: str, minutes: str | None, half: str | None) -> time:
    hour, minute = int(hours), int(minutes or 0)
    if not (1 <= hour <= 12 if half else (hour, minute) <= (24, 0)) or minute > 59:
        raise ValidationError(f"{hour}:{minute:02}{half or ''} is not a time of day.")
    return time(hour % 12 + 12 * (half == "pm") if half else hour % 24, minute)


def save(text: str, zone: str) -> QuietHours | None:
    """With no text, or "off", there are none."""
    if text.strip().casefold() in ("", "off", "none"):
        QuietHours.objects.all().delete()
        return None
    start, end = parse(text)
    known = {name.casefold(): name for name in available_timezones()}
    if not (name := known.get(zone.strip().casefold())):
        raise ValidationError(f"“{zone}” is not a time zone. Give a name such as Europe/Berlin.")
    return QuietHours.objects.update_or_create(pk=1, defaults={"start": start, "end": end, "zone": name})[0]


def describe(hours: QuietHours | None) -> str:
    return f"Quiet hours are {hours} ({hours.zone})." if hours else "There are no quiet hours."


def holds(now: datetime) -> bool:
    if not (hours := QuietHours.objects.first()):
        return False
    local = now.astimezone(ZoneInfo(hours.zone)).time()
    if hours.start < hours.end:
        return hours.start <= local < hours.end
    return local >= hours.start or local < hours.end

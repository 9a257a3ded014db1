"""From typed text to a rule."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from scheduler.phrases.reading import Reading
from scheduler.phrases.spelling import spell
from scheduler.rules import Kind, Rule, ScheduleError, zone_named


def parse(text: str, *, zone: str, now: datetime, allow_past: bool = False) -> Reading:
    rule = _rule(text.strip(), zone_named(zone), now.astimezone(UTC))
    if not allow_past and not rule.next_after(now):
        raise ScheduleError("That is in the past; choose a later time.")
    return Reading(rule, (), spell(rule, now=now))


def _rule(text: str, zone: str, now: datetime) -> Rule:
    if match := re.fullmatch(r"in (\d{1,4}) (second|minute|hour|day)s?", text):
        return Rule(kind=Kind.ONCE, zone=zone, start=now + timedelta(**{match[2] + "s": int(match[1])}))
    try:
        start = datetime.fromisoformat(text)
    except ValueError:
        return Rule(kind=Kind.CRON, zone=zone, start=now, cron=text)
    return Rule(kind=Kind.ONCE, zone=zone, start=start.replace(tzinfo=start.tzinfo or ZoneInfo(zone)))

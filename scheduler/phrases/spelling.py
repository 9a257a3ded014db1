"""From a rule back to a phrase."""

from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from scheduler.rules import Kind, Rule
from scheduler.rules.wallclock import instant_of, passes, wall_at, wall_of
from scheduler.rules.wording import counted, date_text, first_due, moment_text, pattern_text


def spell(rule: Rule, *, now: datetime | None = None) -> str:
    """A phrase that gives the same due times when parsed in the rule's zone.

    The start is left out unless it anchors the rule or, given `now`, still holds a run back.
    """
    if rule.kind is Kind.ONCE:
        return _instant_text(rule.start, rule.zone)
    words = [rule.cron or pattern_text(rule)]
    if rule.every > 1 or rule.count or rule.kind is Kind.INTERVAL or (now and _holds_back(rule, now)):
        words.append(f"starting {_start_text(rule)}")
    if rule.until:
        words.append(f"until {date_text(rule.until)}")
    if rule.count:
        words.append(f"for {counted(rule.count, 'run')}")
    return " ".join(words)


def _holds_back(rule: Rule, now: datetime) -> bool:
    # A rule typed just now starts within the second, and that is no start worth naming.
    return rule.start - now > timedelta(seconds=1)


def _start_text(rule: Rule) -> str:
    first = first_due(rule) or rule.start
    zone = ZoneInfo(rule.zone)
    day = wall_of(first, zone).date()
    if rule.kind is not Kind.INTERVAL:
        from_midnight = replace(rule, start=instant_of(wall_at(day), zone))
        if first_due(from_midnight) == first:
            return date_text(day)
    return _instant_text(first, rule.zone)


def _instant_text(moment: datetime, zone: str) -> str:
    """In words where they fix the instant, otherwise in ISO form."""
    clock = ZoneInfo(zone)
    if moment.microsecond or len(passes(wall_of(moment, clock), clock)) > 1:
        return moment.astimezone(clock).isoformat()
    return moment_text(moment, zone)

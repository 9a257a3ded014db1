from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.management.base import CommandParser
from django.utils import timezone

from assistant import wording, zones
from assistant.management import base
from scheduler import phrases
from scheduler.rules import ScheduleError, zone_named

MOST_TIMES = 1000


class Command(base.Command):
    help = "Show what a schedule means, without storing anything."
    example = 'nightdesk when "every weekday at 8:30" --tz Europe/Paris'

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("text", nargs="+", help="a phrase, an ISO date-time or a cron expression")
        parser.add_argument("--tz", default="", metavar="ZONE", help="default: this machine's")
        parser.add_argument("--now", default="", metavar="ISO", help="read it as of this time")
        parser.add_argument(
            "--count", type=base.positive, default=5, metavar="N", help="how many times to list"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["count"] > MOST_TIMES:
            raise ValidationError(f"It lists up to {MOST_TIMES:,} times.")
        try:
            zone = zone_named(options["tz"]) if options["tz"].strip() else zones.machine()
            now = _moment(options["now"], zone)
            reading = phrases.parse(" ".join(options["text"]), zone=zone, now=now)
        except ScheduleError as error:
            raise ValidationError(str(error)) from error
        rule = reading.rule
        times = [due.astimezone(ZoneInfo(rule.zone)) for due in rule.upcoming(now, options["count"])]
        lines = [f"{rule.describe()} ({rule.zone})", *reading.assumed]
        self.emit(
            {
                "description": rule.describe(),
                "timezone": rule.zone,
                "next": times,
                "assumed": reading.assumed,
            },
            "\n".join(lines + [f"  {wording.moment(due, rule.zone)}" for due in times]),
        )


def _moment(text: str, zone: str) -> datetime:
    if not text:
        return timezone.now()
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if not 1970 < moment.year < 2199:
            raise ValueError
    except ValueError as error:
        raise ValidationError(
            "--now needs an ISO date-time in this era, such as 2027-01-06T14:00Z."
        ) from error
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))

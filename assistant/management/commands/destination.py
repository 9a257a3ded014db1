from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from assistant import wording, zones
from assistant.chat.delivery import destinations, outbox, quiet
from assistant.management import base
from assistant.models import Delivery, Destination, QuietHours


def describe(destination: Destination) -> dict[str, Any]:
    unsent = destination.deliveries.unsent()
    return {
        "name": destination.name,
        "service": destination.service,
        "default": destination.follows_main,
        "unsent": unsent.count(),
        "error": unsent.exclude(error="").values_list("error", flat=True).last() or "",
    }


def describe_delivery(delivery: Delivery) -> dict[str, Any]:
    return {
        "id": delivery.pk,
        "destination": delivery.destination.name,
        "run_id": delivery.run_id,
        "heading": str(delivery),
        "status": delivery.status,
        "failed_attempts": delivery.attempts,
        "retry_at": delivery.retry_at,
        "sent_at": delivery.sent_at,
        "error": delivery.error,
    }


class Command(base.Command):
    help = "Send notices to your phone, your mail or a webhook. A URL is stored as a secret."
    example = "echo ntfys://ntfy.example.org/TOPIC | nightdesk destination add phone"
    sample = "phone"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.subcommand(self.do_add, self.example)
        add.add_argument("name")
        add.add_argument(
            "--only-chosen", action="store_true", help="only for tasks that name it in --deliver"
        )
        self.subcommand(self.do_list)
        for action in (self.do_test, self.do_retry, self.do_remove):
            self.subcommand(action).add_argument("name")
        log = self.subcommand(self.do_log, "nightdesk destination log phone")
        log.add_argument("name", nargs="?")
        log.add_argument("--limit", type=base.positive, default=20, metavar="N", help="default: %(default)s")
        hours = self.subcommand(self.do_quiet, "nightdesk destination quiet 22:00-07:00")
        hours.add_argument("hours", nargs="*", help="a start and an end, or off; with none, show them")
        hours.add_argument("--tz", metavar="ZONE", help="default: this machine's")

    def do_add(self, name: str, only_chosen: bool) -> None:
        """Add the Apprise URL on standard input."""
        name = destinations.clean_name(name)
        added = destinations.add(name, base.read_secret("Apprise URL: "), follows_main=not only_chosen)
        hint = f'Try it with `nightdesk destination test "{name}"`.'
        self.emit(describe(added), f"Added the destination “{name}” ({added.service}). {hint}")

    def do_list(self) -> None:
        """List the destinations."""
        self.emit([describe(each) for each in Destination.objects.all()])

    def do_test(self, name: str) -> None:
        """Send a test message now."""
        destinations.test(destination := destinations.find(name))
        self.emit({"name": destination.name, "ok": True}, f"“{destination}” accepted the test message.")

    def do_retry(self, name: str) -> None:
        """Try its unsent messages again now."""
        count = outbox.retry(destination := destinations.find(name))
        self.emit(describe(destination), f"Trying {wording.counted(count, 'message')} again.")
        self.warn_if_unserved()

    def do_remove(self, name: str) -> None:
        """Remove a destination, and what it has not yet been sent."""
        destination = destinations.find(name)
        self.emit({"name": destination.name}, destinations.remove(destination))

    def do_log(self, name: str | None, limit: int) -> None:
        """List deliveries, newest first."""
        rows = destinations.find(name).deliveries.all() if name else Delivery.objects.all()
        newest = rows.select_related("destination").order_by("-pk")[:limit]
        columns = ("id", "destination", "heading", "status", "retry_at", "error")
        self.emit([describe_delivery(each) for each in newest], columns=columns)

    def do_quiet(self, hours: list[str], tz: str | None) -> None:
        """Show or set the quiet hours, which hold back results but not reminders or pauses."""
        found = quiet.save(" ".join(hours), tz or zones.machine()) if hours else QuietHours.objects.first()
        data = {
            "hours": found and str(found),
            "timezone": found and found.zone,
            "now": quiet.holds(timezone.now()),
        }
        self.emit(data, quiet.describe(found))

from argparse import ArgumentParser
from typing import Any

from assistant.chat.delivery import monitor
from assistant.errors import Failed
from assistant.management import base
from assistant.models import Monitor

NONE = "No heartbeat URL is set."


def describe(row: Monitor) -> dict[str, Any]:
    return {"host": row.host, "called_at": row.called_at, "answered_at": row.answered_at, "error": row.error}


class Command(base.Command):
    help = "Call a URL every minute while the clock and workers are well, so that its silence is an alarm."
    example = "nightdesk heartbeat set < ping-url.txt"

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.subcommand(self.do_set, self.example)
        self.subcommand(self.do_show)
        self.subcommand(self.do_remove)

    def do_set(self) -> None:
        """Store the URL on standard input, as a secret."""
        row = monitor.save(base.read_secret("Heartbeat URL: "))
        self.emit(describe(row), f"Nightdesk will call {row} every minute while it is well.")
        self.warn_if_unserved()

    def do_show(self) -> None:
        """Show how the last call went."""
        if not (row := Monitor.objects.first()):
            raise Failed(NONE)
        self.emit(describe(row))

    def do_remove(self) -> None:
        """Stop calling it."""
        removed = monitor.remove()
        self.emit({"removed": removed}, "Removed the heartbeat URL." if removed else NONE)

from django.core.management.base import CommandParser

from assistant import wording
from assistant.management import base
from assistant.models import Run
from scheduler import snoozes, spans


class Command(base.Command):
    help = "Put off a delivered reminder, or mark it done. It is named by its run."
    example = 'nightdesk reminder snooze 12 "1 hour"'

    def add_arguments(self, parser: CommandParser) -> None:
        snooze = self.subcommand(self.do_snooze, self.example)
        done = self.subcommand(self.do_done, "nightdesk reminder done 12")
        for each in (snooze, done):
            each.add_argument("pk", metavar="RUN", type=base.positive)
        snooze.add_argument(
            "time", nargs="?", default=spans.spell(snoozes.DEFAULT), help="default: %(default)s"
        )

    def do_snooze(self, pk: int, time: str) -> None:
        """Be reminded again later."""
        run = base.find(Run.objects.all(), pk)
        until = snoozes.snooze(run, spans.parse(time))
        self.emit(
            {"run_id": pk, "until": until}, f"Snoozed until {wording.moment(until, run.zone)} ({run.zone})."
        )
        self.warn_if_unserved()

    def do_done(self, pk: int) -> None:
        """Mark it done, which also calls off a snooze."""
        snoozes.mark_done(base.find(Run.objects.all(), pk))
        self.emit({"run_id": pk, "until": None}, "Marked done.")

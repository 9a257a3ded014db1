from argparse import ArgumentParser

from django.conf import settings

from assistant import wording
from assistant.management import base, terminal
from assistant.upkeep import pruning


class Command(base.Command):
    help = (
        "Remove old history, as is done each night.\n"
        "It spares anything open, each task's last run, shared context, your chats and your files."
    )
    example = "nightdesk prune --days 30"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--days",
            type=base.positive,
            default=settings.KEEP_DAYS,
            metavar="N",
            help="how many days to keep; default: %(default)s",
        )

    def handle(self, days: int) -> None:
        removed = pruning.prune(days)
        rows = [{"history": name.replace("_", " "), "removed": f"{n:,}"} for name, n in removed.items() if n]
        text = terminal.table(rows) if rows else f"Nothing to remove. {self._kept(days)}"
        self.emit({"days": days, "removed": removed}, text)

    @staticmethod
    def _kept(days: int) -> str:
        return f"History is kept for {wording.counted(days, 'day')}." if days else "History is kept for good."

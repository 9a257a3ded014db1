from argparse import ArgumentParser
from pathlib import Path

from assistant import wording
from assistant.backups import keys, restoring
from assistant.management import base, terminal


class Command(base.Command):
    help = "Put a backup into this data folder's database, SQLite or PostgreSQL. Stop `serve` first."
    example = "nightdesk restore ~/nightdesk.zip"
    migrates = False  # The present database may be damaged, or from a newer version.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=base.path)
        parser.add_argument(
            "--replace", action="store_true", help="even if there is data, which is set aside"
        )

    def handle(self, file: Path, replace: bool) -> None:
        done = restoring.restore(file, replace=replace)
        rows, made = sum(done.manifest.rows.values()), done.manifest.created_at
        lines = [
            f"Restored {wording.counted(rows, 'row')}, as they were on {terminal.shown(made)}.",
            "What was done after that is not on record, so work that was open or due then may be done again.",
        ]
        if done.replaced:
            lines.append(f"The data that was here is in {done.replaced}.")
        data = {
            "path": str(file),
            "created_at": made,
            "rows": rows,
            "replaced": done.replaced and str(done.replaced),
            "locked_secrets": keys.locked(),
        }
        self.emit(data, "\n".join(lines))
        for note in filter(None, [*done.notes, *keys.trouble()]):
            self.note(note)

from typing import Any

from django.core.management.commands import migrate

from assistant.backups import shelf
from assistant.runtime import schema


class Command(migrate.Command):
    """Django's command, with a backup first. Every other command calls it when it is needed."""

    def handle(self, *args: Any, **options: Any) -> None:
        applied = schema.applied()
        changes = options["migration_name"] or not schema.on_disk() <= applied
        if applied and changes and not (options["plan"] or options["check_unapplied"]):
            path = shelf.add(shelf.BEFORE_MIGRATION, shelf.KEPT_BEFORE_MIGRATION)
            self.stderr.write(f"Updating the database. A backup of it is in {path}.", style_func=str)
        super().handle(*args, **options)

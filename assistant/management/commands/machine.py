from argparse import ArgumentParser

from django.conf import settings

from assistant.management import base
from assistant.models import Machine
from assistant.runtime import membership


class Command(base.Command):
    help = "List and retire the machines that share a PostgreSQL database."
    example = "nightdesk machine retire attic --to cellar"
    needs_common_key = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.subcommand(self.do_list)
        retire = self.subcommand(self.do_retire, self.example)
        retire.add_argument("name")
        retire.add_argument("--to", default="", metavar="NAME", help="default: this machine")
        self.subcommand(self.do_rekey)

    def do_list(self) -> None:
        """List those on which `serve` has run: working, silent, or with pages only."""
        silent = set(membership.silent())
        rows = [
            {
                "name": each.name,
                "status": "silent" if each in silent else "working" if each.seen_at else "pages only",
                "seen_at": each.seen_at,
                "place": each.place,
                "is_this_one": each.name == settings.MACHINE,
            }
            for each in (Machine.objects.all() if settings.SHARED_DATABASE else ())
        ]
        self.emit(rows, "" if settings.SHARED_DATABASE else "On SQLite there is only this machine.")

    def do_retire(self, name: str, to: str) -> None:
        """Forget one that will not return. Its open runs fail, and another gets its tasks."""
        membership.require_common_key()
        successor = membership.retire(name, to)
        self.emit({"name": name, "successor": successor}, f"Retired {name}. Its work is now {successor}'s.")

    def do_rekey(self) -> None:
        """Forget which key the machines share, when it is lost. Secrets must then be stored again."""
        membership.rekey()
        self.emit({}, "The next machine to start brings the key. Remove the secrets that it cannot open.")

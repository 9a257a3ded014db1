from argparse import ArgumentParser
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.template.defaultfilters import filesizeformat

from assistant import wording
from assistant.backups import archive, keys, shelf
from assistant.management import base


class Command(base.Command):
    help = "Write the whole database to one file, also while Nightdesk runs. The key to secrets stays out."
    example = "nightdesk backup ~/nightdesk.zip"
    needs_common_key = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=base.path, help="or a folder, in which it gets a dated name")
        parser.add_argument("--replace", action="store_true", help="write over a file that exists")

    def handle(self, file: Path, replace: bool) -> None:
        if file.is_dir():
            file /= shelf.name("nightdesk")
        if not file.parent.is_dir():
            raise ValidationError(f"There is no folder {file.parent}.")
        is_vital = file.parent == settings.DATA_DIR and file.suffix != ".zip"  # the database, or a key
        if is_vital or (file.exists() and not file.is_file()):
            raise ValidationError(f"A backup cannot take the place of {file}. Choose another name.")
        if file.exists() and not replace:
            raise ValidationError(f"{file} already exists. Choose another name, or add --replace.")
        manifest = archive.write(file)
        size, rows, key = file.stat().st_size, sum(manifest.rows.values()), keys.after_backup()
        self.emit(
            {"path": str(file), "created_at": manifest.created_at, "bytes": size, "rows": rows, "key": key},
            f"Backed up {wording.counted(rows, 'row')} to {file} ({filesizeformat(size)}).\n{key}".strip(),
        )

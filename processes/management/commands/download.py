import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from assistant.errors import Failed
from assistant.management import base, terminal
from processes.downloads import actions, wording
from processes.models import Download

LOOK_SECONDS = 0.1


def describe(download: Download) -> dict[str, Any]:
    left = download.time_left
    return {
        "id": download.pk,
        "status": download.observed_status,
        "url": download.url,
        "path": str(download.path),
        "progress": wording.progress(download),
        "received": download.received,
        "size": download.size,
        "bytes_per_second": download.speed if download.is_running else None,
        "seconds_left": int(left.total_seconds()) if left else None,
        "sha256": download.sha256 or download.digest,
        "machine": download.machine,
        "on_disk": download.on_disk,
        "error": download.error,
        "run_id": download.run_id,
        "retry_at": download.retry_at,
        "created_at": download.created_at,
        "finished_at": download.finished_at,
        "verified_at": download.verified_at,
    }


def _find(pk: int) -> Download:
    return base.find(Download.objects.select_related("owner"), pk)


def _follow(pk: int) -> Iterator[Download]:
    while (download := _find(pk)).is_open:
        yield download
        time.sleep(LOOK_SECONDS)


def _draw(moments: Iterator[Download]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    name, note = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    with Progress(name, BarColumn(24), note, console=Console(stderr=True), transient=True) as bars:
        bar = bars.add_task("", total=None, note="")
        for download in moments:
            waiting = f"{download.observed_status}. {download.error}"
            bars.update(
                bar,
                description=terminal.harmless(str(download))[-30:],
                completed=download.received,
                total=download.size,
                note=terminal.harmless(wording.progress(download) if download.is_running else waiting),
            )


class Command(base.Command):
    help = "Download files. A file appears only when it is whole and verified."
    example = "nightdesk download add https://example.org/data.zip --to ~/Downloads/ --wait"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.subcommand(self.do_add, self.example)
        add.add_argument("url")
        add.add_argument("--to", required=True, metavar="PATH", help="a file, or a folder to put it in")
        add.add_argument("--sha256", default="", metavar="HEX", help="or a whole line from sha256sum")
        add.add_argument("--header", default="", help="such as 'Authorization: Bearer [secret:TOKEN]'")
        add.add_argument("--replace", action="store_true", help="replace a file that is already there")
        add.add_argument("--machine", default="", metavar="NAME", help="of several; default: this one")
        add.add_argument("--wait", action="store_true", help="show its progress until it ends")
        self.subcommand(self.do_list)
        for name in ("show", "watch", "pause", "resume", "cancel", "retry", "verify", "remove"):
            self.subcommand(getattr(self, f"do_{name}")).add_argument("pk", type=base.positive, metavar="ID")

    def do_add(self, url: str, to: str, wait: bool, **options: Any) -> None:
        """Queue a download."""
        if (to := to.strip()) and not to.startswith(("/", "~")):
            to = f"{Path.cwd()}/{to}"
        download = actions.add(url, to, **options)
        if wait:
            self.do_watch(download.pk)
        else:
            self.emit(describe(download), f"Queued download {download.pk}, to {download.path}.")
            self.warn_if_unserved()

    def do_list(self) -> None:
        """List the downloads, newest first."""
        rows = [describe(each) for each in Download.objects.select_related("owner").order_by("-pk")]
        self.emit(rows, columns=["id", "status", "progress", "path", "error"])

    def do_show(self, pk: int) -> None:
        """Show one download."""
        row = describe(_find(pk))
        figures = ("received", "size", "bytes_per_second", "seconds_left")  # `progress` says them in words.
        self.emit(row, columns=[key for key in row if key not in figures])

    def do_watch(self, pk: int) -> None:
        """Show its progress until it ends, and exit 1 unless it completes. Ctrl-C leaves it going."""
        if _find(pk).is_open:
            self.warn_if_unserved()
        if sys.stderr.isatty():
            _draw(_follow(pk))
        else:
            for _ in _follow(pk):
                pass
        download = _find(pk)
        if download.status == Download.Status.COMPLETED:
            self.emit(describe(download), f"Downloaded to {download.path}. {wording.proof(download)}")
            return
        if self.json:
            self.emit(describe(download))
        raise Failed(f"Download {pk} failed. {download.error}" if download.error else "It was cancelled.")

    def do_pause(self, pk: int) -> None:
        """Stop it for now, and keep what has arrived."""
        self._act(actions.pause, pk)

    def do_resume(self, pk: int) -> None:
        """Go on with a paused download."""
        self._act(actions.resume, pk)

    def do_cancel(self, pk: int) -> None:
        """Stop it, and delete what has arrived."""
        self._act(actions.cancel, pk)

    def do_retry(self, pk: int) -> None:
        """Try a failed or cancelled download again."""
        self._act(actions.retry, pk)

    def do_verify(self, pk: int) -> None:
        """Check a completed file on disk again."""
        finding = actions.verify(download := _find(pk))
        self.emit(describe(download), finding)

    def do_remove(self, pk: int) -> None:
        """Forget a download that has ended. A completed file stays."""
        actions.remove(_find(pk))
        self.emit({"id": pk}, f"Removed download {pk} from the list.")

    def _act(self, act: Callable[[Download], None], pk: int) -> None:
        act(download := _find(pk))
        self.emit(describe(download), f"Download {pk} is {download.status}.")
        if download.status == Download.Status.QUEUED:
            self.warn_if_unserved()

"""One try at one claimed download, in a thread of its own."""

import errno
import logging
from datetime import timedelta
from pathlib import Path
from typing import Any

import httpx2
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from assistant import vault
from assistant.agent import workdir
from assistant.errors import Failed
from processes.downloads import inputs, partial, replies, states, wording
from processes.downloads.line import Line, Stopped
from processes.downloads.partial import Partial
from processes.downloads.replies import Passing
from processes.models.downloads import Download, stamp_of

logger = logging.getLogger(__name__)
Status = Download.Status

# Waits between tries. A try that gets further than any before starts them afresh.
RETRY_SECONDS: tuple[float, ...] = (1, 2, 4, 8)
# A server that was there and is now out of reach gets longer: the network may be coming back after a sleep.
OFFLINE_SECONDS: tuple[float, ...] = (15, 30, 60, 120, 300, 600)


class Transfer:
    def __init__(self, download: Download) -> None:
        self.download, self.line = download, Line(download)
        self.received = download.received  # The worker's own thread reports it.
        self.fetched = 0  # by this try, which gives the speed

    def run(self) -> None:
        try:
            self._try()
            if not Download.objects.filter(pk=self.download.pk).exclude(status=Status.CANCELLED).exists():
                partial.discard(self.download)  # This thread may have made it after the cancel.
        except DatabaseError as error:
            logger.warning("Download %s cannot reach the database: %s", self.download.pk, error)
        finally:
            connection.close()

    def _try(self) -> None:
        try:
            self._complete()
        except Stopped:
            pass
        except Failed as error:
            self._fail(error)
        except OSError as error:
            advice = " Make room, then retry." if error.errno in (errno.ENOSPC, errno.EDQUOT) else ""
            self._fail(
                Failed(f"Could not write in {self.download.folder}: {error.strerror or error}.{advice}")
            )
        except DatabaseError:
            raise
        except Exception as error:  # Unrecorded, it would be claimed and fail again without end.
            logger.exception("Download %s failed unexpectedly.", self.download.pk)
            self._fail(Failed(f"Unexpected error: {type(error).__name__}: {error}"))

    def _record(self, **fields: Any) -> None:
        if not states.record(self.download, received=self.received, **fields):
            raise Stopped

    def _complete(self) -> None:
        download = self.download
        if self._was_published():
            partial.discard(download)
            states.end(download, Status.COMPLETED)
            return
        with partial.opened(download) as file:
            self.received = file.length
            self._record(stamp="")
            if not (download.validator and file.length == download.size):
                self._fetch(file)
            self._record(size=file.length)
            digest = file.digest() if download.sha256 else ""
            if digest != download.sha256:
                self._record(validator="")
                raise Failed(f"{wording.mismatch(download.sha256, digest)}\nThe file was not kept.")
            self._record(stamp=file.seal(), digest=digest, verified_at=timezone.now() if digest else None)
            with transaction.atomic():
                self._record()  # Locks the row, so that a cancel comes wholly before or wholly after.
                file.publish()
                states.end(download, Status.COMPLETED)

    def _was_published(self) -> bool:
        """Whether a worker died between putting the file in place and saying so."""
        path, stamp = self.download.path, self.download.stamp
        return bool(stamp) and path.exists() and stamp_of(path.stat()) == stamp

    def _fetch(self, file: Partial) -> None:
        download = self.download
        if file.length and download.validator:
            with self.line.get(
                {"Range": f"bytes={file.length}-", "If-Range": download.validator}
            ) as response:
                size = replies.continues(response, file.length, download.size, download.validator)
                if size and not replies.needs_unpacking(response, download.name):
                    self._record(size=size, error="", end_declared=True)
                    return self._pour(response, file, unpack=False)
                if response.status_code not in (206, 416):
                    return self._begin(response, file)
        with self.line.get({}) as response:
            return self._begin(response, file)

    def _begin(self, response: httpx2.Response, file: Partial) -> None:
        replies.require_file(response)
        name = self.download.name or self._name(response)
        unpack, length = replies.needs_unpacking(response, name), replies.length(response)
        # Emptied first, so that no crash leaves old bytes under a new validator.
        file.empty()
        self.received = 0
        self._record(
            name=name,
            size=None if unpack else length,
            validator="" if unpack else replies.validator(response),
            end_declared=unpack or length is not None or "Transfer-Encoding" in response.headers,
            error="",
        )
        self._pour(response, file, unpack=unpack)

    def _name(self, response: httpx2.Response) -> str:
        name = inputs.file_name(response.headers.get("Content-Disposition", ""), self.download.url)
        if run := self.download.run:
            workdir.locate(run, str(Path(self.download.folder, name)))
        return name

    def _pour(self, response: httpx2.Response, file: Partial, *, unpack: bool) -> None:
        size = self.download.size
        file.require_free_name()
        file.require_room(size or 0)
        for data in response.iter_bytes() if unpack else response.iter_raw():
            self.line.check()
            file.append(data)
            self.received = file.length
            self.fetched += len(data)
        self.line.check()
        if size not in (None, file.length):
            raise Passing(f"The server declared {size:,} bytes and sent {file.length:,}.")

    def _fail(self, error: Failed) -> None:
        if self.line.hung_up:
            return
        download, text = self.download, str(error)
        if isinstance(error, Passing):
            # Where every try starts from nothing, getting a little further is only luck.
            gained = bool(download.validator) and self.received > download.furthest
            failures = 0 if gained else download.failures
            waits = RETRY_SECONDS + (OFFLINE_SECONDS if error.offline and self.received else ())
            if failures < len(waits):
                retry_at = timezone.now() + timedelta(seconds=max(waits[failures], error.wait))
                states.record(
                    download,
                    **states.RELEASED | {"retry_at": retry_at},
                    status=Status.QUEUED,
                    error=vault.redact(text),
                    failures=failures + 1,
                    received=self.received,
                    furthest=max(download.furthest, self.received),
                )
                return
            text += f" Tried {failures + 1} times."
        kept = self.received if download.validator else 0
        # First, since the database may be on the disk that this file has filled.
        if not kept:
            partial.discard(download)
        states.end(download, Status.FAILED, error=text, received=kept)

"""The hidden file in which a download grows, beside the place where it will appear."""

import fcntl
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedRandom
from pathlib import Path

from django.template.defaultfilters import filesizeformat

from assistant.errors import Failed
from processes.models.downloads import Download, stamp_of

# O_PATH passes through a folder that may not be listed.
STEP = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
WRITE_OUT_BYTES = 16 * 2**20


def _name(download: Download) -> str:
    return f".nightdesk-{download.token.hex}.part"


def discard(download: Download) -> None:
    with suppress(OSError):
        Path(download.folder, _name(download)).unlink()


def taken(path: Path) -> str:
    return f"{path} already exists, and was left alone. Choose another name, or ask to replace it."


@contextmanager
def _folder(path: Path) -> Iterator[int]:
    """Make and open a folder through no link, since a run could plant one after its path was checked."""
    current = os.open(path.anchor, STEP)
    try:
        for part in path.parts[1:]:
            if not os.access(part, os.F_OK, dir_fd=current):
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=current)
            current, parent = os.open(part, STEP, dir_fd=current), current
            os.close(parent)
        current, parent = os.open(".", os.O_RDONLY, dir_fd=current), current
        os.close(parent)
        yield current
    finally:
        os.close(current)


@contextmanager
def opened(download: Download) -> Iterator["Partial"]:
    with _folder(Path(download.folder)) as folder:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with os.fdopen(os.open(_name(download), flags, 0o666, dir_fd=folder), "a+b") as file:
            # A worker that lost its lease may not have noticed yet.
            fcntl.flock(file, fcntl.LOCK_EX)
            yield Partial(download, folder, file)


class Partial:
    def __init__(self, download: Download, folder: int, file: BufferedRandom) -> None:
        self.download, self.folder, self.file = download, folder, file
        self.length = self.written_out = os.fstat(file.fileno()).st_size

    def append(self, data: bytes) -> None:
        self.file.write(data)
        self.file.flush()
        self.length += len(data)
        if sys.platform == "linux" and self.length - self.written_out >= WRITE_OUT_BYTES:
            # This starts the disk's work and does not wait for it, so that `seal` has little left to do.
            os.posix_fadvise(self.file.fileno(), self.written_out, 0, os.POSIX_FADV_DONTNEED)
            self.written_out = self.length

    def empty(self) -> None:
        self.length = self.written_out = self.file.truncate(0)

    def require_room(self, size: int) -> None:
        disk = os.fstatvfs(self.folder)
        needed, free = size - self.length, disk.f_bavail * disk.f_frsize
        if disk.f_blocks and needed > free:  # Some network file systems report no size at all.
            raise Failed(
                f"There is not enough space on the disk: it needs {filesizeformat(needed)}, and "
                f"{self.download.folder} has {filesizeformat(free)} free. Make room, then retry."
            )

    def require_free_name(self) -> None:
        with suppress(FileNotFoundError):
            os.lstat(self.download.name, dir_fd=self.folder)
            if not self.download.replace:
                raise Failed(taken(self.download.path))

    def digest(self) -> str:
        self.file.seek(0)
        return hashlib.file_digest(self.file, "sha256").hexdigest()

    def seal(self) -> str:
        """Put the bytes on the disk itself, and return the file's stamp."""
        os.fsync(self.file.fileno())
        return stamp_of(os.fstat(self.file.fileno()))

    def publish(self) -> None:
        source, target, folder = _name(self.download), self.download.name, self.folder
        try:
            # Unlike a rename, this cannot replace a file that appears at the last moment.
            os.link(source, target, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
        except OSError:  # The name is taken, or the file system has no hard links.
            self.require_free_name()
            os.replace(source, target, src_dir_fd=folder, dst_dir_fd=folder)
        else:
            os.unlink(source, dir_fd=folder)
        with suppress(OSError):  # Not every file system can.
            os.fsync(folder)

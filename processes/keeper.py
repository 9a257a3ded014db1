"""Runs one command line, keeps its output and records how it ended. It outlives Nightdesk.

This is a script of its own, with no Django. It is its command's subreaper, so no descendant can
leave its tree, and it ends only when the last of them has. Its spec comes on standard input.
"""

import codecs
import ctypes
import json
import os
import pickle
import select
import signal
import stat
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

# The files in a launch's folder. Whoever writes to CONTROL asks for a stop, and it has a reader
# for exactly as long as the keeper lives.
CLAIM, CONTROL, STATE, OUTPUT = "claim", "control.pipe", "state.json", "output.log"
CUT_NOTE = "[Nightdesk cut {:,} bytes of older output here.]\n"
PR_SET_CHILD_SUBREAPER = 36
# What a command leaves behind gets this long, so that its exit still shows within two seconds.
LEFTOVER_GRACE = 1.0
# The least time between wake-ups, each of which redraws the open pages.
WAKE_SECONDS = 0.1
GLANCE_SECONDS = 0.05


def claim(folder: Path) -> bool:
    """Of all who try, exactly one gets to decide whether the command starts."""
    try:
        (folder / CLAIM).touch(exist_ok=False)
    except FileExistsError:
        return False
    os.fsync(handle := os.open(folder, os.O_RDONLY))
    os.close(handle)
    return True


def poke(pipe: Path, hint: bytes = b".") -> bool:
    """Write to a named pipe. False if nobody reads it."""
    try:
        handle = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    with suppress(OSError):
        os.write(handle, hint)
    os.close(handle)
    return True


def boot_id() -> str:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return ""


def _stat(pid: int) -> tuple[bytes, list[bytes]]:
    """A process's name, and the fields of its `stat` file from the state on."""
    name, _, rest = Path(f"/proc/{pid}/stat").read_bytes().partition(b"(")[2].rpartition(b")")
    return name, rest.split()


def identity(pid: int) -> str:
    """The boot and the tick at which a process began, which a reuse of its pid cannot share."""
    with suppress(OSError, IndexError):
        return f"{boot_id()}/{int(_stat(pid)[1][19])}"
    return ""


def _descendants() -> dict[int, bytes]:
    children = defaultdict(list)
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            name, fields = _stat(int(entry.name))
            children[int(fields[1])].append((int(entry.name), name))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:
        found.extend(children.pop(pid, []))
    return dict(found)


class Log:
    """The output file: redacted text, never above the cap."""

    def __init__(self, path: Path, cap: int, redactor: Any) -> None:
        self.file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self.cap, self.redactor = cap, redactor
        self.decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self.held = ""  # an end that may grow into a secret
        self.size = self.total = 0
        self.problem = ""

    def add(self, data: bytes, *, final: bool = False) -> None:
        text = self.redactor(self.held + self.decoder.decode(data, final))
        ready = text if final else self.redactor.unfinished(text)
        self.held = text[len(ready) :]
        try:
            self._write(ready.encode())
        except OSError as error:  # A full disk must not take the command down.
            self.problem = f"Some output could not be kept: {error.strerror}."

    def _write(self, data: bytes) -> None:
        if self.size + len(data) <= self.cap:
            written = os.pwrite(self.file, data, self.size)
            self.size, self.total = self.size + written, self.total + written
            return
        # In place, since a second file would take the disk above the cap.
        half = self.cap // 2
        kept = (os.pread(self.file, half, max(self.size - half, 0)) + data)[-half:]
        kept = kept[kept.find(b"\n", 0, half // 10) + 1 :]
        self.total += len(data)
        self.size = os.pwrite(self.file, CUT_NOTE.format(self.total - len(kept)).encode() + kept, 0)
        os.ftruncate(self.file, self.size)


class Keeper:
    def __init__(self, spec: dict[str, Any], control: int) -> None:
        self.spec, self.folder = spec, Path(spec["folder"])
        self.log = Log(self.folder / OUTPUT, spec["cap"], spec["redactor"])
        self.state: dict[str, Any] = {"keeper_pid": os.getpid()}
        self.output, self.output_writer = os.pipe()
        self.signals, signal_writer = os.pipe()
        os.set_blocking(signal_writer, False)
        signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        # Standard input ends when the parent does.
        self.sources = [self.output, self.signals, control, *([0] if spec["dies_with_parent"] else [])]
        self.deadline = time.monotonic() + spec["timeout"] if spec["timeout"] else None
        self.kill_at: float | None = None
        self.wake_at: float | None = None
        self.woke_at = 0.0

    def run(self) -> None:
        started = self._start()
        os.close(self.output_writer)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Lets the spawner go on.
        os.dup2(1, 2)
        if started:
            while self._reap():
                self._wait()
                self._keep_time()
            self._drain()
            self._remove_strays()
        self._record(ended_at=time.time(), problem=self.log.problem)

    def _start(self) -> bool:
        spec = self.spec
        try:
            self.child = subprocess.Popen(
                spec["argv"],
                cwd=spec["workdir"],
                env=spec["env"],
                stdin=subprocess.DEVNULL,
                stdout=self.output_writer,
                stderr=self.output_writer,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            why = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            self.state["error"] = f"It could not be started. {why}."
            return False
        self._record(pid=self.child.pid, identity=identity(self.child.pid), started_at=time.time())
        return True

    def _record(self, **facts: Any) -> None:
        self.state |= facts
        with suppress(OSError):
            draft = self.folder / f"{STATE}.new"
            draft.write_text(json.dumps(self.state))
            draft.replace(self.folder / STATE)
        poke(Path(self.spec["watcher"]))

    def _reap(self) -> bool:
        """Collect the dead. False once no descendant is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                # A server that puts itself in the background leaves a parent that exits with 0.
                if "exit_code" in self.state and (self.state["exit_code"] or not self.spec["may_detach"]):
                    self._stop("", LEFTOVER_GRACE)
                return True
            if pid == self.child.pid and self.child.returncode is None:
                self.state["exit_code"] = self.child.returncode = os.waitstatus_to_exitcode(status)

    def _wait(self) -> None:
        now = time.monotonic()
        times = [at for at in (self.deadline, self.kill_at, self.wake_at) if at is not None]
        seconds = min(max(min(times) - now, GLANCE_SECONDS), 3600) if times else None
        for source in select.select(self.sources, [], [], seconds)[0]:
            data = os.read(source, 65536)
            if not data:
                self.sources.remove(source)
            if source == self.output:
                self.log.add(data)
                self.wake_at = self.woke_at + WAKE_SECONDS
            elif source != self.signals:
                self._stop("asked" if data else "orphaned", self.spec["grace"])
            elif set(data) - {signal.SIGCHLD}:
                self._stop("signalled", self.spec["grace"])

    def _keep_time(self) -> None:
        now = time.monotonic()
        if self.deadline and now >= self.deadline:
            self._stop("timeout", self.spec["grace"])
        if self.kill_at and now >= self.kill_at:
            self.state["forced"] = True
            self._signal(signal.SIGKILL)
            self.kill_at = now + GLANCE_SECONDS  # Again, for any that were forked meanwhile.
        if self.wake_at and now >= self.wake_at:
            poke(Path(self.spec["pages"]))
            self.wake_at, self.woke_at = None, now

    def _stop(self, reason: str, grace: float) -> None:
        if self.kill_at is None:
            self.state["reason"] = reason
            self.deadline, self.kill_at = None, time.monotonic() + grace
            self._signal(signal.SIGTERM, signal.SIGCONT)

    def _signal(self, *numbers: int) -> None:
        # Where there is no /proc, the process group is all that can be found.
        tree = _descendants() if sys.platform == "linux" else {-self.child.pid: b""}
        for pid, name in tree.items():
            # bubblewrap would kill its sandbox at once, and so take the grace time away.
            if name != b"bwrap" or signal.SIGKILL in numbers:
                for number in numbers:
                    with suppress(ProcessLookupError, PermissionError):
                        os.kill(pid, number)

    def _remove_strays(self) -> None:
        for path in map(Path, self.spec["strays"]):
            try:
                path.lstat()
                # The command may have locked the folder behind it.
                path.parent.chmod(path.parent.stat().st_mode | stat.S_IWUSR)
                path.unlink()
            except (FileNotFoundError, NotADirectoryError):  # In a worktree `.git` is a file.
                continue
            except OSError as error:
                note = f"Remove {path} before you use git there. Nightdesk could not: {error.strerror}."
            else:
                note = f"Nightdesk removed {path}, which a sandbox may not make."
            self.log.add(os.fsencode(f"\n[{note}]\n"), final=True)

    def _drain(self) -> None:
        os.set_blocking(self.output, False)
        with suppress(BlockingIOError):
            while data := os.read(self.output, 65536):
                self.log.add(data)
        self.log.add(b"", final=True)


def main() -> None:
    sys.path.append(str(Path(__file__).parents[1]))  # The spec holds an assistant.redaction.Redactor.
    spec = pickle.load(sys.stdin.buffer)
    if not spec["dies_with_parent"] and os.fork():
        os._exit(0)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    folder = Path(spec["folder"])
    with suppress(FileExistsError):
        os.mkfifo(folder / CONTROL, 0o600)
    # Before the claim, so that a claim with no reader always means that the keeper is gone.
    control = os.open(folder / CONTROL, os.O_RDWR)
    if claim(folder):
        Keeper(spec, control).run()


if __name__ == "__main__":
    main()

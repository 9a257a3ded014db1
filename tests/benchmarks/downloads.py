"""`python -m tests.benchmarks.downloads [MEGABYTES]`: `serve` and curl take turns on a loopback file."""

import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from tests.support.site import Site

ROUNDS = 5


class Sendfile(SimpleHTTPRequestHandler):
    """The kernel does the copying, so that the server is not what is measured."""

    def copyfile(self, source, outputfile):
        self.connection.sendfile(source)

    def log_message(self, *args):
        pass


def by_curl(url, target, *, synced=False):
    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.monotonic(), cpu()
    subprocess.run(["curl", "--silent", "--fail", "--noproxy", "*", "--output", target, url], check=True)
    if synced:
        subprocess.run(["sync", target], check=True)
    return time.monotonic() - began, cpu() - used


def by_nightdesk(site, peaks, url, target):
    """From the moment it is queued until it is completed, with the CPU time of all of `serve`."""
    processes = site.processes()
    used = sum(sum(each.cpu_times()[:2]) for each in processes)
    pk = site.json("download", "add", url, "--to", target)["id"]
    while not (rows := site.sql("SELECT * FROM processes_download WHERE id = ? AND finished_at", pk)):
        with suppress(psutil.Error):
            for beat in site.sql("SELECT pid FROM assistant_heartbeat WHERE role = 'downloads'"):
                peaks.append(psutil.Process(beat["pid"]).memory_info().rss)
        time.sleep(0.1)
    assert rows[0]["status"] == "completed", rows[0]["error"]
    span = datetime.fromisoformat(rows[0]["finished_at"]) - datetime.fromisoformat(rows[0]["created_at"])
    return span.total_seconds(), sum(sum(each.cpu_times()[:2]) for each in processes) - used


def main(megabytes=1000):
    cores, load = os.cpu_count(), os.getloadavg()[0]
    print(f"{platform.platform()}, Python {platform.python_version()}, {cores} cores, load {load:.1f}")
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Sendfile, directory=folder)) as server,
        closing(Site(Path(folder, "home"))) as site,
    ):
        with Path(folder, "source").open("wb") as source:
            source.writelines([os.urandom(1_000_000)] * megabytes)
            os.fsync(source)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, target = f"http://127.0.0.1:{server.server_port}/source", Path(folder, "copy")
        figures, peaks = defaultdict(list), []
        ways = {
            "curl": by_curl,
            "curl, then sync": partial(by_curl, synced=True),
            "Nightdesk": partial(by_nightdesk, site.start(), peaks),
        }
        for _ in range(ROUNDS):
            for name, fetch in ways.items():
                figures[name].append(fetch(url, target))
                assert target.stat().st_size == megabytes * 1_000_000
                target.unlink()
        server.shutdown()
    for name, pairs in figures.items():
        wall, cpu = zip(*pairs, strict=True)
        middle = f"{statistics.median(wall):.2f} s ({min(wall):.2f} to {max(wall):.2f})"
        print(f"{name:<18}median {middle}, CPU {statistics.median(cpu):.2f} s")
    ours, curls = (statistics.median(wall for wall, _ in figures[name]) for name in ("Nightdesk", "curl"))
    print(f"Nightdesk takes {ours / curls:.2f} times as long as curl")
    print(f"The worker's peak memory for {megabytes:,} MB: {max(peaks, default=0) / 1e6:.0f} MB RSS")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Measuring and printing, for every benchmark."""

import math
import statistics
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.model_server import ModelServer
from tests.support.site import Site


def report(label, figure):
    print(f"  {label:<62}{figure}", flush=True)


def percentile(values, share):
    return sorted(values)[math.ceil(len(values) * share) - 1]


def spread(seconds):
    top = (
        f"p99 {percentile(seconds, 0.99) * 1000:,.0f}"
        if len(seconds) >= 100
        else f"max {max(seconds) * 1000:,.0f}"
    )
    return f"p50 {statistics.median(seconds) * 1000:,.0f} ms, {top} ms (n={len(seconds):,})"


def timed(action, *arguments):
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def _total(processes, measure):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += measure(process)
    return total


def mebibytes(processes):
    """PSS, in which a shared page counts once."""
    return _total(processes, lambda process: process.memory_full_info().pss) / 2**20


def cpu_seconds(processes):
    return _total(processes, lambda process: sum(process.cpu_times()[:2]))


def open_files(processes):
    return _total(processes, psutil.Process.num_fds)


def until(condition, seconds=300):
    """Looks seldom, so as not to weigh on what is measured."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never finished."
        time.sleep(0.2)
    return value


@contextmanager
def new_site(**env):
    """A site that has a profile but is not started, and its model."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer() as model,
        closing(Site(Path(folder, "home"), **env)) as site,
    ):
        yield site.use(model), model

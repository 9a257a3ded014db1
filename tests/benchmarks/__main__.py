"""`make bench`: figures from a real `serve` with default settings. Run it on a quiet machine."""

import os
import platform
import re
import statistics
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tests.support.model_server import ModelServer, Reply
from tests.support.site import Site
from tests.support.waiting import wait_for

ONE_OFFS, BURST, REPEATS = 10, 50, 5


def report(label, figure):
    print(f"{label:<48}{figure}", flush=True)


def spread(seconds):
    return f"p50 {statistics.median(seconds) * 1000:,.0f} ms, max {max(seconds) * 1000:,.0f} ms"


def timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began


def memory(site):
    """Shared pages count once, where the system can tell."""
    sizes = [process.memory_full_info() for process in site.processes()]
    kind = "pss" if hasattr(sizes[0], "pss") else "uss"
    return f"{sum(getattr(size, kind) for size in sizes) / 1e6:.0f} MB {kind.upper()}, {len(sizes)} processes"


def starting(site):
    report("First start to healthy", f"{timed(site.start):.2f} s")
    starts = []
    for _ in range(REPEATS):
        site.stop()
        starts.append(timed(site.start))
    report("Restart to healthy", spread(starts))
    report("Idle, model libraries not loaded", memory(site))
    report(
        "`run list`, start to exit", spread([timed(lambda: site.json("run", "list")) for _ in range(REPEATS)])
    )


def fire(site, model, offsets):
    """Seconds from each due time to its model request. Polling the database meanwhile would add to them."""
    model.requests.clear()
    due = site.plan(*({"seconds": 3 + offset, "text": f"Job #{n}"} for n, offset in enumerate(offsets)))
    wait_for(lambda: len(model.requests) == len(due))
    wait_for(lambda: not site.sql("SELECT id FROM assistant_run WHERE finished_at IS NULL"))
    assert not site.sql("SELECT id FROM assistant_run WHERE status != 'succeeded'")
    return [request.at - due[int(re.search(r"Job #(\d+)", request.text)[1])] for request in model.requests]


def one_offs(site, model):
    site.wait_for_run(site.send("Load the model libraries."))
    report("Idle, model libraries loaded", memory(site))
    report(f"Due time to model request, {ONE_OFFS} one-offs", spread(fire(site, model, range(ONE_OFFS))))
    report("First request of a run", f"{len(model.requests[0].raw):,} bytes")


def burst(site, model):
    model.respond = lambda request: Reply("Done.", delay=1)
    report(f"Due time to model request, {BURST} due at once", spread(fire(site, model, [0] * BURST)))
    (last,) = site.sql("SELECT max(due_at) AS due, max(finished_at) AS ended FROM assistant_run")
    span = datetime.fromisoformat(last["ended"]) - datetime.fromisoformat(last["due"])
    report(f"Due time to all {BURST} finished, 1 s replies", f"{span.total_seconds():.2f} s")
    report("After the burst", memory(site))


def main():
    cores, load = os.cpu_count(), os.getloadavg()[0]
    print(f"{platform.platform()}, Python {platform.python_version()}, {cores} cores, load {load:.1f}")
    with (
        tempfile.TemporaryDirectory() as folder,
        ModelServer() as model,
        closing(Site(Path(folder, "home"))) as site,
    ):
        starting(site)
        one_offs(site.use(model), model)
        burst(site, model)


if __name__ == "__main__":
    main()

"""What Nightdesk and its peers can all do, measured in the same way for each."""

import json
import re
import statistics
import tempfile
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from tests.benchmarks import peers
from tests.benchmarks.figures import mebibytes, report, spread, timed, until
from tests.support.model_server import ModelServer, Reply
from tests.support.site import Site

STARTS, ONE_OFFS, BURST = 5, 10, 50
STARTER = "Report the current device time and time zone; do not change files or contact external services."


class Nightdesk:
    name = "Nightdesk"
    idle_seconds = 70  # By then the assistant's worker has left.

    def __init__(self, installed, home, model):
        self.site = Site(home).use(model)
        self.start, self.stop = self.site.start, self.site.stop
        self.processes, self.close = self.site.processes, self.site.close

    def plan(self, jobs):
        self.site.plan(*({"at": due, "text": text} for due, text in jobs))

    def burst_time(self):
        return time.time() + 8

    def recorded_at(self):
        until(lambda: not self.site.sql("SELECT id FROM assistant_run WHERE finished_at IS NULL"))
        assert not self.site.sql("SELECT id FROM assistant_run WHERE status != 'succeeded'")
        (row,) = self.site.sql("SELECT max(finished_at) AS at FROM assistant_run")
        return datetime.fromisoformat(f"{row['at']}+00:00").timestamp()


def fire(contender, model, times):
    """Each job's first request, and how long after its due time that came."""
    marks = {f"{int(due)}x{number}": int(due) for number, due in enumerate(times)}
    contender.plan([(due, f"{STARTER} Job {mark}.") for mark, due in marks.items()])
    assert time.time() < min(times) - 1, "Planning took too long."
    skipped, found = len(model.requests), {}

    def all_asked():
        for request in model.requests[skipped:]:
            if mark := re.search(r"Job (\d+x\d+)\.", json.dumps(request.last)):
                found.setdefault(mark[1], request)
        return marks.keys() <= found.keys()

    until(all_asked)
    return [found[mark] for mark in marks], [found[mark].at - due for mark, due in marks.items()]


def measure(contender, model):
    print(contender.name)
    contender.start()
    starts = []
    for _ in range(STARTS):
        contender.stop()
        starts.append(timed(contender.start))
    report("Start to ready", spread(starts))

    soon = time.time() + 20
    requests, lateness = fire(contender, model, [soon + 3 * number for number in range(ONE_OFFS)])
    report("Due time to model request", spread(lateness))
    report("First request", f"{(size := len(requests[0].raw)):,} bytes")

    model.respond = lambda request: Reply("Done.", delay=1)
    due = int(contender.burst_time())
    requests, _ = fire(contender, model, [due] * BURST)
    burst = max(max(request.at for request in requests) + 1, contender.recorded_at()) - due
    report(f"{BURST} due at once, 1 s a reply", f"{burst:.2f} s")

    time.sleep(max(contender.idle_seconds, 15))
    report("Idle after those runs", f"{(memory := mebibytes(contender.processes())):.0f} MiB")
    return {
        "lateness": statistics.median(lateness),
        "burst time": burst,
        "request size": size,
        "start-up": statistics.median(starts),
        "idle memory": memory,
    }


def main(installed=None):
    results = {}
    for kind in (Nightdesk, *([peers.Nanobot, peers.Hermes] if installed else [])):
        with (
            tempfile.TemporaryDirectory() as folder,
            ModelServer(None if kind is Nightdesk else peers.Unstreamed) as model,
            closing(kind(installed, Path(folder, "home"), model)) as contender,
        ):
            results[kind.name] = measure(contender, model)
    ours = results.pop(Nightdesk.name)
    if results:
        print("Each peer's figure over Nightdesk's: above 1 is in Nightdesk's favour")
        for name, figure in ours.items():
            report(name, ", ".join(f"{peer} {theirs[name] / figure:.2f}" for peer, theirs in results.items()))

"""One round: a mixed load, blows from a shuffled deck, time to settle, and the audit."""

import fcntl
import random
import time
from collections import Counter, deque
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from processes import keeper
from tests.crash.storm import audit
from tests.crash.storm.blows import Blows
from tests.crash.storm.load import Load
from tests.support.commands import stop_keepers
from tests.support.file_server import FileServer
from tests.support.model_server import ModelServer
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer

SETTLE_SECONDS = 120


@dataclass
class Round:
    load: Load
    blows: Blows
    random: random.Random
    orphans: list

    def deal(self, deck, gap, tries):
        """Shuffle and deal, about `gap` seconds apart. A blow that finds no victim goes under the deck."""
        left = deque((blow, tries) for blow in self.random.sample(deck, len(deck)))
        while left:
            blow, tries = left.popleft()
            if self.blows.deal(*blow, patience=0.1):
                self.blows.rest(self.random.uniform(0, 2 * gap))
            elif tries > 1:
                left.append((blow, tries - 1))

    def settle(self):
        """Let the work that is left finish by itself, then stop `serve`."""
        site = self.load.site
        self.blows.thaw()
        self.load.taper()
        deadline = time.monotonic() + SETTLE_SECONDS
        while any(audit.stuck(self.load)) and time.monotonic() < deadline:
            time.sleep(0.2)
        self.load.end()
        # A download may have been added just as the user left.
        while any(audit.stuck(self.load)) and time.monotonic() < deadline:
            time.sleep(0.2)
        site.processes()
        site.server.terminate()
        site.server.wait(30)
        with suppress(AssertionError):
            wait_for(lambda: not any(_orphans(site)), 20)
        self.orphans = list(_orphans(site))

    def faults(self):
        return audit.faults(self.load) + self.orphans

    def fires(self):
        """Due times whose work was started. The others are skipped or missed."""
        return self.load.site.sql("SELECT count(started_at) AS n FROM assistant_run")[0]["n"]

    def successes(self):
        rows = self.load.site.sql("SELECT title FROM assistant_run WHERE status = 'succeeded'")
        return Counter(row["title"].split()[0] for row in rows)


def _orphans(site):
    for process in site.processes():
        yield f"orphan: process {process.pid}"
    # These two find one that came and lost its parent between two looks at the tree.
    for pipe in site.home.glob(f"launches/*/{keeper.CONTROL}"):
        if keeper.poke(pipe, b""):
            yield f"orphan: the keeper of {pipe.parent.name}"
    with (site.home / "run" / "worker.lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield "orphan: a child of `serve` still holds its lock"


@contextmanager
def begin(site, workdir, *, seed, mix, spread, **settings):
    """Start the site and its load. The seed fixes the order of the blows, but not what each one meets."""
    with ExitStack() as stack:
        model, files, hook = map(stack.enter_context, (ModelServer(), FileServer(), WebhookServer()))
        load = Load(site.use(model), workdir, model, files, hook, seed)
        blows = Blows(load, seed, **settings)
        stack.callback(stop_keepers, site.home)
        stack.callback(load.end)
        stack.callback(site.close)
        stack.callback(blows.thaw)
        blows.start()
        load.begin(mix, spread)
        yield Round(load, blows, random.Random(seed), [])

"""The long round: `python -m tests.crash.storm`. It exits with 1 if the audit finds a fault."""

import argparse
import os
import shutil
import tempfile
import time
from itertools import chain, cycle
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
django.setup()

from tests.crash.storm import blows, round  # noqa: E402
from tests.support.site import Site  # noqa: E402

MIX = {"remind": 160, "deliver": 6, "effect": 10, "approve": 5, "ask": 5, "command": 6}
# One of these ends each deck, and always meets the assistant at work.
ENDINGS = [*blows.kills(*blows.HEAVY), ("term", "serve"), *blows.kills("call", "call", "tree")]
FIGURES = {
    "Records": "SELECT kind || ' ' || status AS name, count(*) AS n FROM assistant_run GROUP BY 1",
    "Due times": "SELECT 'recorded' AS name, sum(slots) AS n FROM assistant_run",
    "Failures": "SELECT substr(error, 1, 40) AS name, count(*) AS n FROM assistant_run "
    "WHERE status = 'failed' GROUP BY 1",
    "Doubts": "SELECT answer AS name, count(*) AS n FROM assistant_pause WHERE only_choices GROUP BY 1",
    "Downloads": "SELECT status AS name, count(*) AS n FROM processes_download GROUP BY 1",
    "Deliveries": "SELECT status AS name, count(*) AS n FROM assistant_delivery GROUP BY 1",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fires", type=int, default=10_000, help="at least; default: %(default)s")
    parser.add_argument("--kills", type=int, default=500, help="at least; default: %(default)s")
    parser.add_argument("--minutes", type=float, default=60, help="at most; default: %(default)s")
    options = parser.parse_args()
    folder, began = Path(tempfile.mkdtemp(prefix="nightdesk-storm-")), time.monotonic()
    (folder / "work").mkdir()
    print(f"Seed {options.seed}, in {folder}", flush=True)
    site, endings = Site(folder / "home"), chain(blows.STALLS, cycle(ENDINGS))
    with round.begin(site, folder / "work", seed=options.seed, mix=MIX, spread=10) as storm:
        reached = False
        while not reached and time.monotonic() - began < options.minutes * 60:
            storm.deal(blows.kills(*blows.LIGHT) * 4 + storm.random.sample(blows.STOPS, 4), gap=0.3, tries=5)
            storm.blows.deal("stop", "call", patience=20)
            storm.blows.rest(storm.random.uniform(0, 3))
            storm.blows.deal(*next(endings), patience=20)
            storm.blows.thaw()
            fires, kills = storm.fires(), storm.blows.count("kill")
            reached = fires >= options.fires and kills >= options.kills
            print(f"{time.monotonic() - began:.0f} s: {fires:,} fires, {kills:,} kills", flush=True)
        storm.settle()
    report(storm, time.monotonic() - began)
    faults = storm.faults()
    print(*faults, f"Faults: {len(faults)}", sep="\n")
    if faults or not reached:
        raise SystemExit(f"{'The audit failed' if faults else 'Time ran out'}. See {folder}.")
    shutil.rmtree(folder)


def report(storm, seconds):
    load, dealt = storm.load, sorted(storm.blows.dealt.items())
    print(f"Fires: {storm.fires():,} in {seconds:.0f} s")
    for verb in ("kill", "stop", "stall", "term"):
        parts = ", ".join(f"{part} {number}" for (each, part), number in dealt if each == verb)
        print(f"{verb.capitalize()}s: {storm.blows.count(verb)} ({parts})")
    for label, query in FIGURES.items():
        print(f"{label}: {', '.join('{name} {n:,}'.format(**row) for row in load.site.sql(query))}")
    print(f"Side effects: {len(load.lines()):,}. Acknowledged answers: {len(load.answers):,}")
    print(f"Received by the webhook: {len(load.hook.requests):,}")
    print(f"Slowest SIGTERM: {max(storm.blows.stop_seconds, default=0):.1f} s")


main()

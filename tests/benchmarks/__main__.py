"""`make bench`: figures from a real `serve` with default settings. Run it on a quiet Linux machine."""

import argparse
import os
import platform
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from tests.benchmarks import peers, race

PARTS = ("load", "live", "pages", "features", "downloads", "soak", "throughput")


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"race (the default), {', '.join(PARTS)}")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="race them too, installed in this folder")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.parts) - {"race", *PARTS}:
        parser.error(f"there is no part {unknown.pop()}")
    installed = options.peers and options.peers.resolve()
    if installed and not options.offline:
        peers.install(installed)
        # With only loopback, so that no peer can reach out.
        again = [sys.executable, "-m", "tests.benchmarks", "--offline", *sys.argv[1:]]
        inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again]
        sys.exit(subprocess.run(["unshare", "--map-root-user", "--net", *inside], check=False).returncode)
    cores, load = os.cpu_count(), os.getloadavg()[0]
    print(f"{platform.platform()}, Python {platform.python_version()}, {cores} cores, load {load:.1f}")
    for part in options.parts or ["race"]:
        race.main(installed) if part == "race" else import_module(f"tests.benchmarks.{part}").main()


if __name__ == "__main__":
    main()

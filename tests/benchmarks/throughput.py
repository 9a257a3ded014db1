"""Assistant runs a second on PostgreSQL, with one worker machine and with two. All share these cores."""

import tempfile
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from cryptography.fernet import Fernet

from tests.benchmarks.figures import report, until
from tests.support import postgres
from tests.support.model_server import ModelServer, Reply
from tests.support.site import Site

RUNS = 1000
STATE = """
from django.db.models import Max, Min
from assistant.models import Run
if not Run.objects.open().exists():
    assert Run.objects.filter(status="succeeded").count() == Run.objects.count()
    print(*Run.objects.aggregate(Min("due_at"), Max("finished_at")).values(), sep=",", end="")
"""


def measure(workers, delay):
    with ExitStack() as stack:
        folder, url, model = map(
            stack.enter_context, (tempfile.TemporaryDirectory(), postgres.server(), ModelServer())
        )
        model.respond = lambda request: Reply("Done.", delay=delay)
        shared = {"DATABASE_URL": url, "NIGHTDESK_KEY": Fernet.generate_key().decode()}
        sites = [
            stack.enter_context(closing(Site(Path(folder, name), NIGHTDESK_MACHINE=name, **shared)))
            for name in ("one", "two")[:workers]
        ]
        sites[0].use(model)
        for site in sites:
            site.start("--role", "worker")
        sites[0].plan(*({"seconds": 25, "text": "Work"} for _ in range(RUNS)))
        until(lambda: len(model.requests) >= RUNS)
        due, ended = map(datetime.fromisoformat, until(lambda: sites[0].python(STATE)).split(","))
        return RUNS / (ended - due).total_seconds()


def main():
    print(f"{RUNS:,} assistant runs due at once on PostgreSQL")
    for delay in (0, 10):
        one, two = (measure(workers, delay) for workers in (1, 2))
        report(f"Replies that take {delay} s", f"one worker {one:.0f} runs a second, two workers {two:.0f}")

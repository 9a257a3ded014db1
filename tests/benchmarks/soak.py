"""100,000 fires, to see that memory and open files stay flat."""

import time

from tests.benchmarks.figures import mebibytes, new_site, open_files, report, until

FIRES, LOOKS = 100_000, 5
TASKS = {"remind": 2_400, "assistant": 80, "command": 20}  # each due every 10 seconds
ADD = """
from django.db import transaction
from scheduler import entries
from scheduler.models import Task
with transaction.atomic():
    for action, count in %r.items():
        for _ in range(count):
            entries.save(Task(), {"title": "Tick", "when": "every 10 seconds", action: "true"})
"""


def main():
    print(f"{FIRES:,} fires of {', '.join(f'{count:,} {action}' for action, count in TASKS.items())} tasks")
    with new_site() as (site, model):
        site.python(ADD % TASKS)
        site.start()
        began = time.monotonic()
        for fires in range(FIRES // LOOKS, FIRES + 1, FIRES // LOOKS):
            until(lambda fires=fires: site.sql("SELECT id FROM assistant_run WHERE id = ?", fires), 900)
            until(lambda: not site.sql("SELECT id FROM assistant_run WHERE status IN ('queued', 'running')"))
            model.requests.clear()
            processes = site.processes()
            state = f"{mebibytes(processes):.0f} MiB, {open_files(processes)} open files"
            report(f"After {fires:,} fires and {time.monotonic() - began:.0f} s", state)
        counts = site.sql("SELECT status, count(*) AS count FROM assistant_run GROUP BY status")
        report("Records", ", ".join(f"{row['count']:,} {row['status']}" for row in counts))

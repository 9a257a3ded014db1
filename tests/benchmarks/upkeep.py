"""Times backup, restore and prune on a made-up history: python -m tests.benchmarks.upkeep RUNS [--postgres]

It has 100 tasks. Each run has four events and a notice. One in five has a step and a call, and one in ten
a launch with an output file. The newest tenth is young enough to stay.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

from tests.support import postgres
from tests.support.site import MANAGE, Site

SLICE = 5000


def fill(total):
    """Runs in the site."""
    from django.db import connection, transaction
    from django.utils import timezone

    from assistant.models import Call, Conversation, Event, Message, Run, Step
    from processes.models import Launch
    from scheduler import entries
    from scheduler.models import Stage, Task

    scopes, main, now = [], Conversation.objects.main().pk, timezone.now()
    for number in range(100):
        entries.save(task := Task(), {"title": f"Task {number}", "when": "daily at 9am", "remind": "Look."})
        scopes.append(task.scope_id)

    def add(model, sample, numbers, **varying):
        """Like `bulk_create` of rows that differ from a sample in a few columns, and ten times as quick."""
        fields = [f for f in model._meta.concrete_fields if not f.primary_key or "id" in varying]
        fixed = {f.column: f.get_db_prep_save(getattr(sample, f.attname), connection) for f in fields}
        rows = [tuple((fixed | {key: of(n) for key, of in varying.items()}).values()) for n in numbers]
        names, marks = ", ".join(f'"{name}"' for name in fixed), ", ".join(["%s"] * len(fixed))
        connection.cursor().executemany(
            f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks})", rows
        )

    def at(n):
        age = timedelta(days=100 if n < total * 0.9 else 0, seconds=total - n)
        return str((now - age).replace(tzinfo=None))

    def words(n):
        return f"Looked at item {n}, found {os.urandom(24).hex()}, and left the rest as it was. " * 2

    def scope(n):
        return scopes[n % 100]

    run = Run(kind="assistant", trigger="schedule", status="succeeded", title="Task", zone="UTC")
    launch = Launch(argv=["true"], status="succeeded")
    for start in range(1, total + 1, SLICE):
        ids = range(start, min(start + SLICE, total + 1))
        with transaction.atomic():
            add(Run, run, ids, id=int, conversation_id=scope, due_at=at, finished_at=at, result=words)
            for seq in range(4):
                add(Event, Event(seq=seq, kind="status"), ids, run_id=int, text=words, at=at)
            notice = Message(conversation_id=main, kind="notice")
            add(Message, notice, ids, run_id=int, text=words, created_at=at)
            add(Step, Step(asked_at=now, response={"parts": [words(0)] * 5}), ids[::5], id=int, run_id=int)
            add(Call, Call(tool="read_file", state="done"), ids[::5], step_id=int, result=words)
            add(Launch, launch, ids[::10], id=int, run_id=int, ended_at=at, token="{:032x}".format)
            add(Stage, Stage(role="command"), ids[::10], run_id=int, launch_id=int)
        for each in Launch.objects.filter(pk__in=ids[::10]):
            each.folder.mkdir(parents=True)
            each.log_path.write_text("output")


def write_until_told():
    """Runs in the site. Prints how long the small writes of another process had to wait."""
    import select

    from assistant.models import Conversation

    waits = []
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        began = time.monotonic()
        Conversation.objects.filter(kind="main").update(title=str(began))
        waits.append(time.monotonic() - began)
    waits.sort()
    print(f"; other writes: p99 {waits[len(waits) * 99 // 100]:.2f} s, longest {waits[-1]:.2f} s", end="")


def inside(site, call, **options):
    code = f"from tests.benchmarks.upkeep import *; {call}"
    return subprocess.Popen(
        [*MANAGE, "shell", "--no-imports", "-c", code], env=site.env, text=True, **options
    )


def measure(label, site, *arguments, beside_writes=False):
    writer = beside_writes and inside(
        site, "write_until_told()", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    began = time.monotonic()
    process = subprocess.Popen(
        [*MANAGE, *map(str, arguments), "--json"], env=site.env, stdout=subprocess.PIPE
    )
    result = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    took = f"{time.monotonic() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU)"
    amount = result.get("rows") or result["removed"]["runs"]
    waits = writer.communicate()[0] if writer else ""
    print(f"{label}: {amount:,} in {took}, {usage.ru_maxrss / 1024:.0f} MB{waits}", flush=True)


def main(total, *options):
    with tempfile.TemporaryDirectory() as folder, postgres.server() if options else nullcontext() as url:
        file, site = Path(folder, "backup.zip"), Site(Path(folder, "first"))
        site.json("task", "list")
        assert inside(site, f"fill({int(total)})").wait() == 0
        print(f"SQLite file: {(site.home / 'nightdesk.sqlite3').stat().st_size / 1e6:.0f} MB")
        measure("backup, rows", site, "backup", file, beside_writes=True)
        print(f"backup file: {file.stat().st_size / 1e6:.0f} MB")
        second = Site(Path(folder, "second"), **({"DATABASE_URL": url} if url else {}))
        measure(f"restore into {'PostgreSQL' if url else 'SQLite'}, rows", second, "restore", file)
        if url:
            measure("backup of PostgreSQL, rows", second, "backup", file, "--replace", beside_writes=True)
        measure("prune, runs", second if url else site, "prune", beside_writes=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

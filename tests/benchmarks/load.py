"""Nightdesk alone, when idle and under load."""

import statistics
import time
from datetime import datetime
from types import SimpleNamespace

from tests.benchmarks import race
from tests.benchmarks.figures import cpu_seconds, mebibytes, new_site, report, spread, timed, until
from tests.support.file_server import FileServer, Handler
from tests.support.model_server import Reply

IDLE = race.Nightdesk.idle_seconds


def _fire(site, model, times):
    contender = SimpleNamespace(plan=lambda jobs: site.plan(*({"at": at, "text": text} for at, text in jobs)))
    return race.fire(contender, model, times)[1]


def _reminders(site, offsets):
    """Seconds from each due time to its record."""
    soon = int(time.time()) + 5 + len(offsets) // 100
    site.plan(*({"at": soon + offset, "text": "Look up", "action": "remind"} for offset in offsets))
    assert time.time() < soon, "Planning took too long."
    time.sleep(soon + max(offsets) + 2 - time.time())
    query = "SELECT due_at, finished_at FROM assistant_run WHERE kind = 'reminder'"
    rows = until(lambda: len(rows := site.sql(query)) == len(offsets) and rows)
    return [_between(row["due_at"], row["finished_at"]) for row in rows]


def _between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()


def lateness():
    with new_site() as (site, model):
        site.start()
        soon = time.time() + 8
        report(
            "Due time to model request, one a second",
            spread(_fire(site, model, [soon + n for n in range(100)])),
        )
        cold = [_fire(site, model, [time.time() + IDLE + 35])[0] for _ in range(3)]
        report("The same, each after the assistant's worker had left", spread(cold))


def in_flight():
    with new_site() as (site, model):
        hold = model.hold()
        model.respond = lambda request: Reply("Working", hold=hold)
        _fire(site.start(), model, [time.time() + 8] * 50)
        time.sleep(2)
        report("Memory with 50 runs in flight", f"{mebibytes(site.processes()):.0f} MiB")


class Trickle(Handler):
    """A large file at 10 MB a second."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", str(10**9))
        self.end_headers()
        for _ in range(2000):
            self.wfile.write(bytes(500_000))
            time.sleep(0.05)


def reminders():
    with new_site() as (site, model):
        report(
            "1,000 reminders due at once, until all are recorded",
            f"{max(_reminders(site.start(), [0] * 1000)):.2f} s",
        )
    with new_site() as (site, model), FileServer() as files:
        files.RequestHandlerClass = Trickle
        # Each run goes on calling a tool, so the database is written to throughout.
        model.respond = lambda request: Reply(calls=[("list_files", {})], delay=5)
        site.start()
        for number in range(8):
            site.json("download", "add", files.url, "--to", site.home.parent / f"file{number}")
        site.plan(*({"seconds": 4, "text": "Work"} for _ in range(200)))
        until(lambda: len(model.requests) >= 400)
        late = _reminders(site, [number // 3 for number in range(120)])
        assert len(site.sql("SELECT id FROM assistant_run WHERE status = 'running'")) == 200
        assert len(site.sql("SELECT id FROM processes_download WHERE status = 'running'")) == 8
        report("Reminder lateness beside 200 runs and 8 downloads", spread(late))


def idle():
    with new_site() as (site, _):
        site.python("from tests.support import month; month.fill(); month.grow(10_000, 10_000)")
        site.sql("UPDATE scheduler_task SET next_run_at = datetime('now', '+1 day') WHERE next_run_at")
        site.start()
        for number in range(20):
            site.json("process", "start", f"sleeper-{number}", "--", "sleep", "1000")
        time.sleep(IDLE + 20)
        processes = site.processes()
        before = cpu_seconds(processes)
        time.sleep(60)
        used = (cpu_seconds(processes) - before) / 60
        report("Idle CPU with 10,000 tasks and 20 background commands", f"{used:.2%} of a core")


def commands():
    with new_site() as (site, _):
        site.start()
        add = "task", "add", "Tea", "--when", "every weekday at 8", "--remind", "Tea"
        for arguments in (("run", "list"), ("task", "list"), add, ("pause", "list"), ("process", "list")):
            seconds = [timed(site.json, *arguments) for _ in range(7)]
            report(f"`{' '.join(arguments[:2])}`, start to exit", f"{statistics.median(seconds):.2f} s")


def main():
    print("Nightdesk under load")
    for part in (commands, in_flight, reminders, idle, lateness):
        part()

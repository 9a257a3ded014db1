"""Times features at a usual size and at ten times that, as commands or over HTTP."""

import json
import socket
import statistics
import sys
from collections import defaultdict
from contextlib import ExitStack

from tests.benchmarks.figures import new_site, report, timed, until


def signed_in(site):
    """A function that gets a page, and insists on 200."""
    cookie = site.python(
        "from django.test import Client; from assistant.site import links; client = Client();"
        "client.force_login(links.owner(), 'django.contrib.auth.backends.ModelBackend');"
        "print(client.cookies.output(attrs=[], header=''))"
    )

    def get(path):
        assert site.get(path, Cookie=cookie.strip()) == 200, path

    return get


def measure(scale):
    """Yields each feature with its usual size, and the seconds that it takes."""

    def middle(action, *arguments):
        return statistics.median(timed(action, *arguments) for _ in range(5))

    with new_site() as (site, _), ExitStack() as sockets:
        get = signed_in(site.start())
        entries = [
            {"title": f"Task {number}", "when": f"every sunday at 3:{number % 60:02}am", "remind": "Look."}
            for number in range(200 * scale)
        ]
        (file := site.home.parent / "tasks.json").write_text(json.dumps(entries))
        yield "`task import`, 200 tasks", timed(site.json, "task", "import", file)
        yield "`task export`, 200 tasks", middle(site.json, "task", "export")
        yield "`task list`, 200 tasks", middle(site.cli, "task", "list")
        yield "Search of tasks, 200 tasks", middle(get, "/tasks/?q=task+19")
        yield "A month's calendar, 200 tasks", middle(get, "/tasks/calendar/?span=month")
        for _ in range(50 * scale):
            sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
        yield "`ports`, 50 listening", middle(site.json, "ports")
        yield "The ports page, 50 listening", middle(get, "/ports/")
        code = f"for n in range({20_000 * scale}): print(f'{{n:09}} a line of ordinary length here')"
        site.cli("process", "start", "log", "--", sys.executable, "-c", code)
        (launch,) = until(lambda: site.sql("SELECT id FROM processes_launch WHERE status = 'succeeded'"))
        yield "Search of output, 20,000 lines", middle(get, f"/commands/output/{launch['id']}/?q=00001234")


def main():
    print("Features at a usual size, and at ten times that")
    figures = defaultdict(list)
    for scale in (1, 10):
        for label, seconds in measure(scale):
            figures[label].append(seconds)
    for label, (usual, large) in figures.items():
        report(label, f"{usual * 1000:,.0f} ms, then {large * 1000:,.0f} ms")

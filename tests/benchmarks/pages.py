"""The processor time of each page with 10,000 tasks and 1,000,000 runs: python -m tests.benchmarks.pages"""

import os
import statistics
import tempfile
import time

TASKS, RUNS, TRIES = 10_000, 1_000_000, 5


def measure():
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from assistant.site import links
    from tests.support import month

    client = Client(headers={"host": "localhost"})
    client.force_login(links.owner(), backend="django.contrib.auth.backends.ModelBackend")
    for path in [*month.paths(), "/admin/scheduler/task/", "/admin/assistant/run/"]:
        seconds = []
        for _ in range(TRIES):
            began = time.process_time()
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            seconds.append(time.process_time() - began)
        print(f"{statistics.median(seconds) * 1000:6.0f} ms {len(queries):3} queries  {path}")


def main():
    import django
    from django.core.management import call_command

    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(NIGHTDESK_HOME=home, DJANGO_SETTINGS_MODULE="assistant.site.settings")
        django.setup()
        call_command("migrate", verbosity=0)
        from tests.support import month

        month.fill()
        month.grow(TASKS, RUNS)
        measure()


if __name__ == "__main__":
    main()

"""Two machines, played by two data folders, on one PostgreSQL database."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import postgres
from tests.support.waiting import wait_for

BEAT = 2


@pytest.fixture
def database_url(migrated_postgres):
    """An empty database."""
    return postgres.new_database(migrated_postgres)


def test_two_serves_on_one_database_run_a_slow_task_once(database_url, new_site, model):
    first, second = new_site(DATABASE_URL=database_url), new_site(DATABASE_URL=database_url)
    with ThreadPoolExecutor() as pool:  # Both find the database empty, and one of them migrates it.
        assert list(pool.map(lambda site: site.json("profile", "list"), (first, second))) == [[], []]
    server = ["--provider", "openai-compatible", "--model", "scripted", "--base-url", model.url]
    first.json("profile", "add", "shared", *server, "--key-stdin", stdin="sk-shared-key")
    shutil.copy(first.home / "secrets.key", second.home)
    first.start(SLOW_POLL_SECONDS=BEAT)
    second.start(SLOW_POLL_SECONDS=BEAT)
    # Long enough for every clock and worker to look at the run while it is in flight.
    model.says("Slowly done.", delay=BEAT + 1)

    first.plan({"seconds": 1, "text": "Slow"})

    wait_for(lambda: model.requests)
    wait_for(lambda: second.json("run", "list")[0]["finished_at"])
    assert [run["status"] for run in second.json("run", "list")] == ["succeeded"]
    assert [request.headers["authorization"] for request in model.requests] == ["Bearer sk-shared-key"]
    assert [message["text"] for message in second.json("chat", "show")["messages"]] == ["Slowly done."]
    assert "Traceback" not in first.output + second.output

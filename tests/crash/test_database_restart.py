"""PostgreSQL goes away under a running `serve`, and comes back."""

import subprocess
from pathlib import Path

import psycopg
import pytest

from tests.support import postgres
from tests.support.visitor import Visitor
from tests.support.waiting import wait_for


@pytest.fixture
def own_server():
    """Yields its DATABASE_URL, and its `pg_ctl`."""
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed, so its restart is not tested.")
    with postgres.server() as url:
        with psycopg.connect(url) as database:
            data = Path(database.execute("SHOW data_directory").fetchone()[0])

        def control(verb):
            command = [postgres.programs() / "pg_ctl", "-D", data, "-l", "log", "--mode=fast", "--wait", verb]
            subprocess.run(command, user=data.owner(), cwd=data.parent, check=True, stdout=subprocess.DEVNULL)

        yield url, control


def test_a_stopped_database_is_named_and_its_return_loses_no_work(own_server, new_site, model):
    url, control = own_server
    site = new_site(DATABASE_URL=url).use(model).start()
    visitor = Visitor(site)
    hold = model.hangs("Half ", "and whole.")
    site.send("Hello")
    wait_for(lambda: model.requests)
    site.plan(
        {"seconds": 2, "action": "remind", "text": "Stretch"},
        {"seconds": 2, "action": "command", "text": "echo once"},
    )

    control("stop")
    try:
        hold.set()
        wait_for(lambda: "The clock cannot reach the database" in site.output)
        page = visitor.open("/tasks/")
        assert (page.status, "The database does not answer" in page.text) == (503, True)
        assert site.get("/healthz") == 503
        assert "The database cannot be used" in site.cli("task", "list").stderr
    finally:
        control("restart")  # With the options that it had.

    wait_for(lambda: [run["status"] for run in site.json("run", "list")] == ["succeeded"] * 3, 90)
    assert visitor.open("/tasks/").status == 200
    assert wait_for(lambda: site.get("/healthz") == 200)
    site.close()

from dataclasses import dataclass

import pytest

from tests.machines import KEY
from tests.support import postgres
from tests.support.commands import stop_keepers
from tests.support.model_server import ModelServer
from tests.support.site import Site
from tests.support.waiting import wait_for

# Longer than a test waits for anything, so whatever happens here was brought about by a wake-up.
NO_POLL = 600


@dataclass
class Fleet:
    front: Site  # serves only pages
    attic: Site
    cellar: Site
    model: ModelServer


@pytest.fixture(scope="module")
def fleet(migrated_postgres, tmp_path_factory):
    """Three machines, played by three data folders. The tests of one file share them."""
    shared = {"DATABASE_URL": postgres.new_database(migrated_postgres, copy=True), "NIGHTDESK_KEY": KEY}
    names = ("front", "attic", "cellar")
    sites = [Site(tmp_path_factory.mktemp(name) / "home", NIGHTDESK_MACHINE=name, **shared) for name in names]
    front, *workers = sites
    with ModelServer() as model:
        try:
            front.use(model).start("--role", "web", SLOW_POLL_SECONDS=NO_POLL)
            for worker in workers:
                worker.start("--role", "worker", SLOW_POLL_SECONDS=NO_POLL)
            listening = (
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^LISTEN'"
            )
            wait_for(lambda: len(front.sql(listening)) == len(sites))
            yield Fleet(*sites, model)
        finally:
            for site in sites:
                site.close()
                stop_keepers(site.home)
    for site in sites:
        assert "Traceback" not in site.output, site.output

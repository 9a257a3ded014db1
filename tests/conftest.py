import shutil
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from assistant import profiles
from assistant.models import Profile
from tests.support import postgres
from tests.support.commands import bench, stop_keepers  # noqa: F401
from tests.support.desk import Desk
from tests.support.downloads import depot, files  # noqa: F401
from tests.support.model_server import ModelServer
from tests.support.no_skips import pytest_sessionfinish  # noqa: F401
from tests.support.outside import bot_api, hook, telegram, unpaired  # noqa: F401
from tests.support.pages import owner  # noqa: F401
from tests.support.site import Site
from tests.support.smtp_server import smtp  # noqa: F401


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def data_dir(settings, tmp_path_factory):
    """A data folder for this test alone, outside its `tmp_path`."""
    settings.DATA_DIR = tmp_path_factory.mktemp("data")
    (settings.DATA_DIR / "run").mkdir()
    return settings.DATA_DIR


@pytest.fixture
def bare_desk(transactional_db, data_dir, tmp_path_factory):
    """A desk with no model profile."""
    return Desk(tmp_path_factory.mktemp("work"), profile=None)


@pytest.fixture
def desk(bare_desk, model):
    bare_desk.profile = Profile(
        name="scripted", provider="openai-compatible", model="scripted", base_url=model.url
    )
    profiles.save(bare_desk.profile)
    return bare_desk


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    template = Site(tmp_path_factory.mktemp("template"))
    template.json("secret", "list")
    return template.home


@pytest.fixture(scope="session")
def migrated_postgres(tmp_path_factory):
    """The address of a database to copy with `postgres.new_database`."""
    if not postgres.programs():
        pytest.skip("PostgreSQL is not installed, so several machines are not tested.")
    with nullcontext(postgres.SUITE) if postgres.SUITE else postgres.server() as url:
        template = postgres.new_database(url)
        Site(tmp_path_factory.mktemp("template"), DATABASE_URL=template).json("secret", "list")
        yield template


@pytest.fixture
def new_site(migrated_home, tmp_path_factory, request):
    """Makes sites that are not yet started. Keywords are environment variables.

    When the suite runs on PostgreSQL each data folder gets a database, unless DATABASE_URL="" is given.
    """
    sites, databases = [], {}

    def make(home=None, **env):
        home = home or shutil.copytree(migrated_home, tmp_path_factory.mktemp("site") / "home")
        if postgres.SUITE and "DATABASE_URL" not in env:
            if home not in databases:
                databases[home] = postgres.new_database(
                    request.getfixturevalue("migrated_postgres"), copy=True
                )
            env["DATABASE_URL"] = databases[home]
        sites.append(Site(home, **env))
        return sites[-1]

    yield make
    for each in sites:
        each.close()
        stop_keepers(each.home)
        if each.server:
            print(each.output)  # pytest shows it if the test failed.


@pytest.fixture
def site(new_site):
    """A running `serve` with no password and no profile. `site.use(model)` adds one."""
    return new_site().start()


@pytest.fixture(scope="session", autouse=bool(postgres.SUITE))
def quick_flush():
    """PostgreSQL's TRUNCATE makes new files for every table and index, which takes longer than most tests."""

    def deletions(self, style, tables, **_):
        return ["; ".join(f"DELETE FROM {self.quote_name(table)}" for table in tables)]

    with patch("django.db.backends.postgresql.operations.DatabaseOperations.sql_flush", deletions):
        yield

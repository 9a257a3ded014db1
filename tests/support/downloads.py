"""Fixtures for tests of downloads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connection

from processes.downloads import actions, queue, transfer, worker
from processes.models import Download
from tests.support.file_server import FileServer
from tests.support.waiting import wait_for


class Depot:
    """The real actions and worker in the test's own process, saving to one folder."""

    def __init__(self, folder, files):
        self.folder, self.files, self.file = folder, files, folder / "file.bin"

    def add(self, url=None, to=None, **options):
        return actions.add(url or self.files.url, str(to or self.file), **options)

    def finish(self, download):
        queue.work()
        download.refresh_from_db()
        return download

    def fetch(self, *arguments, **options):
        return self.finish(self.add(*arguments, **options))

    @contextmanager
    def working(self):
        """The worker in a thread, for acting on a download in flight. Queue it first."""
        with ThreadPoolExecutor(1) as pool:
            serving = pool.submit(lambda: (queue.work(), connection.close()))
            try:
                yield
            except BaseException:
                Download.objects.open().update(status="cancelled", owner=None)
                raise
            serving.result()

    def wait(self, download, **fields):
        wait_for(lambda: Download.objects.filter(pk=download.pk, **fields).exists())
        download.refresh_from_db()

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def files():
    with FileServer() as server:
        yield server


@pytest.fixture
def depot(bare_desk, files, monkeypatch):
    monkeypatch.setattr(transfer, "RETRY_SECONDS", (0.01, 0.02))
    monkeypatch.setattr(worker, "REPORT_SECONDS", 0.03)
    return Depot(bare_desk.workdir, files)

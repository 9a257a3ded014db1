"""With CI=true a skipped test fails the run, because CI installs everything that tests can need."""

import os

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nCI=true, so the skipped tests count as a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

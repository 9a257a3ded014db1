"""Fixtures for tests of background commands."""

import socket
import sys
from pathlib import Path

import pytest

from processes import background, definitions, facts, keeper, launches
from processes.models import Launch
from tests.support.waiting import wait_for

# Not the venv's, so that a sandbox needs no more than the interpreter.
PYTHON = sys._base_executable


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def web_server(port):
    return f"{PYTHON} -m http.server -b 127.0.0.1 {port}"


def stop_keepers(home):
    """Background commands outlive `serve`, so ending that is not enough."""
    pipes = list(Path(home).glob(f"launches/*/{keeper.CONTROL}"))
    wait_for(lambda: not [pipe for pipe in pipes if keeper.poke(pipe)])


class Bench:
    """The real actions and keepers in the test's own process, which stands in for worker and watcher."""

    def __init__(self, workdir):
        self.workdir = workdir

    def start(self, line, name="web", **options):
        return self.look(background.start(name, definitions.shell(line), workdir=self.workdir, **options))

    def look(self, command):
        for launch in Launch.objects.filter(status="queued"):
            launches.spawn(launch)
        return background.observe(command, survey=True)

    def until(self, command, status):
        wait_for(lambda: self.look(command).status == status)
        return command

    def facts(self, command):
        return {name: fact.state for name, fact in facts.gather(self.look(command)).items()}


@pytest.fixture
def bench(bare_desk, data_dir):
    yield Bench(bare_desk.workdir)
    stop_keepers(data_dir)

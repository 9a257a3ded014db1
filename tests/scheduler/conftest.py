from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.utils import timezone

from processes import launches
from processes.models import Launch
from scheduler import entries, tasks
from scheduler.clock import Clock
from scheduler.models import Task
from tests.scheduler import keepers


class Wall:
    """A wall clock that tests set, and Nightdesk's real clock reading it."""

    def __init__(self, traveller):
        self.traveller = traveller
        self.restart()

    def restart(self):
        self.clock = Clock()

    def set(self, when):
        """Jump there, as a sleep or a change of the clock does. A time alone is on the first day, in UTC."""
        if isinstance(when, str):
            when = datetime.fromisoformat(f"{when if '-' in when else '2027-03-01 ' + when}+00:00")
        self.traveller.move_to(timezone.now() + when if isinstance(when, timedelta) else when)

    def tick(self, when=None):
        if when is not None:
            self.set(when)
        return self.clock.tick()


@pytest.fixture
def machine(monkeypatch):
    """What the operating system would say of this machine."""
    state = SimpleNamespace(network=True, power=True, zone="UTC")
    monkeypatch.setattr("scheduler.conditions.has_network", lambda: state.network)
    monkeypatch.setattr("scheduler.conditions.has_mains_power", lambda: state.power)
    monkeypatch.setattr("assistant.zones.machine", lambda: state.zone)
    return state


@pytest.fixture
def wall(transactional_db, data_dir, machine):
    """It starts on Monday 1 March 2027 at 08:00 UTC."""
    with time_machine.travel(datetime(2027, 3, 1, 8, tzinfo=UTC), tick=False) as traveller:
        yield Wall(traveller)


@pytest.fixture
def add(transactional_db, data_dir):
    def add(when, title="Job", **entry):
        action = {} if entry.keys() & {"remind", "command"} else {"assistant": "Do the work."}
        entries.save(task := Task(), {"title": title, "when": when, "tz": "UTC", **action, **entry})
        return task

    return add


@pytest.fixture
def once(desk, add):
    """Adds a task in the desk's folder, runs it now and returns the run. It leaves no process behind."""

    def once(*, wait=True, **entry):
        run = tasks.run_now(add("daily at 9am", **{"workdir": str(desk.workdir)} | entry))
        return keepers.finish(desk, run) if wait else run

    yield once
    for launch in Launch.objects.open():
        launches.stop(launch)
        launches.wait(launch)

"""Stands in for the general cluster and the watcher, inside the test's own process."""

from assistant.models import Run
from processes import launches
from processes.models import Launch
from tests.support.waiting import wait_for


def tend():
    for launch in Launch.objects.open():
        if launch.status == "queued":
            launches.spawn(launch)
        launches.observe(launch)


def until(condition):
    return wait_for(lambda: tend() or condition())


def finish(desk, run):
    """Take a run of any kind as far as it goes."""
    until(lambda: not Launch.objects.open().exists())
    if Run.objects.claimable().exists():
        with desk.working():
            until(lambda: not Run.objects.filter(pk=run.pk, status__in=["queued", "running"]).exists())
    return Run.objects.get(pk=run.pk)

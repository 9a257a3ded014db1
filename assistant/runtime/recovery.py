"""Takes runs back from workers that died or stalled."""

import os
from contextlib import suppress

import psutil
from django.db import transaction

from assistant import plugins, runs
from assistant.models import Heartbeat, Run
from assistant.runtime import heartbeats, machines, queue, wakeups

# In a row, with no checkpoint between them.
MAX_CRASHES = 5


def sweep(*, trust_silence: bool) -> None:
    """After a sleep or a change of the clock everyone looks silent, so the caller says if that counts."""
    dead = [beat for beat in Heartbeat.objects.all() if heartbeats.is_gone(beat)]
    for beat in heartbeats.silent() if trust_silence else ():
        _end_stalled(beat)
        dead.append(beat)
    if dead:
        Heartbeat.objects.filter(pk__in=[beat.pk for beat in dead]).delete()
        wakeups.after_commit(wakeups.PAGES)
    for run in Run.objects.filter(status=Run.Status.RUNNING, owner=None).exclude(kind=Run.Kind.COMMAND):
        _recover(run)
    for machine in (
        Run.objects.claimable().filter(machines.ours()).values_list("machine", flat=True).distinct()
    ):
        queue.call_runner(machine)
    plugins.sweeping.send(Heartbeat)


def _end_stalled(beat: Heartbeat) -> None:
    process = heartbeats.process_of(beat)
    with suppress(psutil.Error):
        # Only what our own `serve` started, which then starts it again.
        if process and process.pid != os.getpid() and os.getppid() in [p.pid for p in process.parents()]:
            process.kill()


@transaction.atomic
def _recover(run: Run) -> None:
    if not runs.change(run, Run.Status.RUNNING, same_lease=True, crashes=run.crashes + 1):
        return
    if run.crashes >= MAX_CRASHES:
        runs.end(
            run, Run.Status.FAILED, error=f"Its worker died {MAX_CRASHES} times in a row, so it was given up."
        )
    else:
        runs.requeue(run, "Its worker stopped. It goes on from the last checkpoint.")

"""Takes runs back from workers that died or stalled."""

import os
from contextlib import suppress

import psutil
from django.conf import settings
from django.db import transaction

from assistant import plugins, runs
from assistant.chat import notices
from assistant.models import Conversation, Heartbeat, Message, Run
from assistant.runtime import heartbeats, machines, membership, queue, wakeups

# In a row, with no checkpoint between them.
MAX_CRASHES = 5


def sweep(*, trust_silence: bool) -> None:
    """After a sleep or a change of the clock everyone looks silent, so the caller says if that counts."""
    dead = [beat for beat in Heartbeat.objects.all() if heartbeats.is_gone(beat)]
    for beat in heartbeats.silent() if trust_silence else ():
        _end_stalled(beat)
        dead.append(beat)
        if beat.role == heartbeats.CLOCK and settings.SHARED_DATABASE and beat.host != settings.MACHINE:
            _announce_silence(beat)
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


@transaction.atomic
def _announce_silence(clock: Heartbeat) -> None:
    # Another machine's sweep may have come first, or that machine may have a new clock already.
    if Heartbeat.objects.filter(pk=clock.pk).delete()[0] and membership.silent().filter(name=clock.host):
        text = "Its portable runs go on elsewhere. Work that needs its disk waits until it returns."
        heading = f"The machine {clock.host} is silent"
        notices.post(Conversation.objects.main(), heading, text, tone=Message.Tone.BAD)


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

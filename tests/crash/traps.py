"""Faults planted inside a real `serve`, at moments too brief to hit from outside."""

import os
import signal
import sys
from datetime import timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models.signals import pre_save

from assistant.chat import turns
from assistant.models import Call, Conversation, Run
from assistant.runtime import heartbeats, recovery, wakeups
from processes import launches


def die_after_writing():
    """SIGKILL the worker when a file is in place and its call has no checkpoint yet."""

    def hook(event, arguments):
        if event == "os.remove" and ".nightdesk-" in str(arguments[0]):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def queue_as_the_runner_leaves():
    """Queue one run when the runner has decided to go, but still seems to be listening."""
    close = wakeups.Listener.close

    def queue_then_close(listener):
        if not Run.objects.exists():
            turns.start(Conversation.objects.main(), "Just in time?", "UTC")
        close(listener)

    wakeups.Listener.close = queue_then_close


def die_on_reading_poison():
    """SIGKILL the worker whenever a run opens a file of that name, as a file too large for memory might."""
    recovery.MAX_CRASHES = 3  # Each death costs the test a start of the worker.

    def hook(event, arguments):
        if event == "open" and str(arguments[0]).endswith("poison"):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def fail_the_first_launch():
    """As when the database is locked for longer than a worker waits."""
    spawn, tried = launches.spawn, settings.DATA_DIR / "tried"

    def fail_once(launch):
        if not tried.exists():
            tried.touch()
            raise OperationalError("database is locked")
        spawn(launch)

    launches.spawn = fail_once


def forget_intents():
    """Removes the guard against repeats: a call that was under way is taken for one that never began."""

    def forget(instance, **_):
        if instance.state == Call.State.INTENDED:
            instance.state = Call.State.PENDING

    pre_save.connect(forget, Call, weak=False)


def hurry():
    """Shorter waits, so that a lock outlasts both them and a lease within seconds."""
    if not settings.SHARED_DATABASE:
        settings.DATABASES["default"]["OPTIONS"]["timeout"] = 1
    heartbeats.BEAT_SECONDS, heartbeats.LEASE = 1, timedelta(seconds=5)

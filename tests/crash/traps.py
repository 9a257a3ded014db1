"""Faults planted inside a real `serve`, at moments too brief to hit from outside."""

import os
import signal
import sys

from assistant.chat import turns
from assistant.models import Conversation, Run
from assistant.runtime import wakeups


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

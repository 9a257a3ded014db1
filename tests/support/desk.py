"""Nightdesk inside the test's own process: the real actions and runner, with no `serve`."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from unittest.mock import patch

from django.core.management import execute_from_command_line

from assistant import pauses, runs
from assistant.agent import grants
from assistant.chat import turns
from assistant.models import Conversation, Message, Pause, Run
from assistant.runtime import queue
from tests.support.outcome import Outcome


class Desk:
    def __init__(self, workdir, profile):
        self.workdir, self.profile = workdir, profile

    @property
    def main(self):
        return Conversation.objects.main()

    def work(self):
        """Run the assistant's worker until nothing is queued or running."""
        queue.run_assistant()

    @contextmanager
    def working(self):
        """The same in a thread, for acting on a run in flight. Queue the run first."""
        with ThreadPoolExecutor(1) as pool:
            worker = pool.submit(self.work)
            yield
            worker.result()

    def queue(self, instruction="Do the work.", *, allow=(), **fields):
        """Queue an unattended run in `workdir`, in a new scope that has no task and so posts no notice."""
        scope = fields.pop("conversation", None) or Conversation.objects.create(kind="scope", title="Job")
        grants.add(scope, allow)
        usual = {
            "kind": Run.Kind.ASSISTANT,
            "title": scope.title,
            "zone": "UTC",
            "workdir": str(self.workdir),
        }
        return runs.create(Run(conversation=scope, instruction=instruction, **usual | fields))

    def finish(self, run):
        """Work, and return the run as it then stands."""
        self.work()
        run.refresh_from_db()
        return run

    def run(self, instruction="Do the work.", **options):
        return self.finish(self.queue(instruction, **options))

    def run_until_paused(self, instruction="Do the work.", **options):
        run = self.run(instruction, **options)
        assert run.status == Run.Status.WAITING, run.error
        return run.pauses.filter(status=Pause.Status.OPEN).earliest("pk")

    def chat(self, text, conversation=None):
        return self.finish(turns.start(conversation or self.main, text, "UTC"))

    def answer(self, pause, text):
        pauses.answer(pause, text)
        return self.finish(pause.run)

    def approve(self, pause, *, always=False):
        pauses.approve(pause, always=always)
        return self.finish(pause.run)

    def deny(self, pause, note=""):
        pauses.deny(pause, note)
        return self.finish(pause.run)

    def notices(self, conversation=None):
        return list((conversation or self.main).messages.filter(kind=Message.Kind.NOTICE).order_by("pk"))

    def read(self, name):
        return (self.workdir / name).read_text()

    def write(self, name, text):
        (self.workdir / name).write_text(text)

    def cli(self, *arguments, stdin=""):
        code, out, err = 0, io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", io.StringIO(stdin)):
            try:
                execute_from_command_line(["nightdesk", *map(str, arguments)])
            except SystemExit as ending:
                code = ending.code
        return Outcome(code, out.getvalue(), err.getvalue())

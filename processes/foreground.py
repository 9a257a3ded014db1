"""A command that the assistant is waiting for does not outlast its run."""

from assistant.models import Run
from processes import launches
from processes.models import Launch


def on_run_ended(run: Run, **_: object) -> None:
    # Even a success may have one, stored by a worker that died before it could start it.
    if run.uses_model:
        for launch in Launch.objects.open().filter(run=run, dies_with_parent=True):
            launches.stop(launch)

"""The part of a run's page that shows its checks, and its command's exit status and output."""

from collections.abc import Iterator

from assistant.models import Run
from assistant.web.live import Piece
from processes import launches
from processes.web import output
from scheduler.models import Stage


def panels(run: Run) -> Iterator[Piece]:
    stages = list(run.stages.select_related("launch"))
    if found := [stage for stage in stages if stage.is_check]:
        context = {"checks": found, "retried": found[-1].attempt > 1}
        yield Piece("checks", "scheduler/run_checks.html", context, "panels")
    for stage in stages:
        if stage.role == Stage.Role.COMMAND:
            launch = stage.launch and launches.observe(stage.launch)
            yield Piece("exit", "scheduler/run_command.html", {"run": run, "stage": stage}, "panels")
            if launch:
                yield from output.pieces(launch)

"""Takes a task's run through its gate and, for a command task, through the command and its checks.

No worker waits for any of them. Each step is taken in the transaction that records the end of the last.
"""

from datetime import timedelta
from pathlib import Path

from django.db import transaction

from assistant import runs, wording
from assistant.models import Event, Run
from processes import launches, output
from processes.models import Launch
from scheduler import checks, stages
from scheduler.models import Plan, Stage

Role, Status = Stage.Role, Run.Status

GATE = "its gate command"
MACHINE = "the machine "  # and its name
# As with `grep -q` and `test`. A program that crashes often exits with it too, but never in silence.
NOTHING_TO_DO = 1
RESULT_BYTES = 4000
ERROR_LINES = 10


@transaction.atomic
def release(run: Run) -> None:
    """Let a queued run begin, now that no condition holds it."""
    if not (plan := Plan.objects.filter(run=run).first()):
        runs.hold(run, "")
    # If another clock came first, there is a stage already.
    elif runs.change(run, Status.QUEUED, status=Status.QUEUED) and not run.stages.exists():
        if run.kind == Run.Kind.COMMAND and not run.workdir:
            runs.change(run, Status.QUEUED, workdir=str(Path.home()))
        if plan.gate:
            runs.hold(run, GATE)
            _start(run, Role.GATE)
        else:
            _begin(run)


def _begin(run: Run) -> None:
    checks.note_file(run)
    runs.hold(run, "")
    if run.kind == Run.Kind.COMMAND:
        _start(run, Role.COMMAND)


def _start(run: Run, role: Stage.Role) -> None:
    if (stage := stages.start(run, role)).passed is False:
        runs.end(run, Status.FAILED, error=stage.evidence)


def _stage_of(launch: Launch) -> Stage | None:
    """With its run locked."""
    if stage := Stage.objects.filter(launch=launch).first() if launch.run_id else None:
        stage.run = Run.objects.select_for_update().get(pk=stage.run_id)
    return stage


def on_launch_started(launch: Launch, **_: object) -> None:
    if (stage := _stage_of(launch)) and stage.role == Role.COMMAND:
        runs.claim(stage.run, None, launch.started_at)


def on_launch_ended(launch: Launch, **_: object) -> None:
    if not (stage := _stage_of(launch)):
        return
    stages.record_end(stage, launch)
    run = stage.run
    if not run.is_open:
        if stage.role == Role.COMMAND and launch.started_at:
            runs.log(run, Event.Kind.STATUS, f"No process of the command is left. {stage.evidence}")
    elif stage.role == Role.GATE:
        _after_gate(run, stage, launch)
    elif stage.role == Role.COMMAND:
        _after_command(run, stage, launch)
    elif run.kind == Run.Kind.COMMAND:  # The assistant's worker looks at its own runs' checks.
        _conclude(run)


def on_run_ended(run: Run, **_: object) -> None:
    if run.kind in (Run.Kind.ASSISTANT, Run.Kind.COMMAND):
        for launch in Launch.objects.open().filter(stage__run=run):
            launches.stop(launch)


def _after_gate(run: Run, stage: Stage, launch: Launch) -> None:
    if stage.passed:
        runs.log(run, Event.Kind.STATUS, "The gate command found work to do.")
        _begin(run)
    elif launch.exit_code != NOTHING_TO_DO or launch.timed_out or launch.stop_asked:
        runs.end(run, Status.FAILED, error=stage.evidence)
    elif output.tail(launch, stages.EVIDENCE_BYTES).strip():
        advice = "To skip a run, a gate must exit with 1 and print nothing."
        runs.end(run, Status.FAILED, error=f"{stage.evidence}\n{advice}")
    else:
        runs.end(run, Status.SKIPPED, error="The gate command found nothing to do.")


def _after_command(run: Run, stage: Stage, launch: Launch) -> None:
    assert launch.ended_at
    lost = launch.status == Launch.Status.LOST
    if lost and run.status == Status.QUEUED:
        runs.claim(run, None)  # Its keeper took it, so it may have run.
    took = timedelta() if lost else launch.ended_at - (launch.started_at or launch.ended_at)
    runs.change(run, Run.OPEN, active_seconds=took.total_seconds())
    printed = _printed(launch)
    if stage.passed:
        runs.log(run, Event.Kind.STATUS, f"The command exited with status 0 after {wording.duration(took)}.")
        _conclude(run)
    else:
        why = (
            f"{stage.evidence} How it ended is unknown, and it is not run again." if lost else stage.evidence
        )
        error = "\n".join([why, *printed.splitlines()[-ERROR_LINES:]])
        runs.end(run, Status.INTERRUPTED if lost else Status.FAILED, result=printed, error=error)
    if not run.is_open and run.proof == Run.Proof.NONE:  # Nightdesk may have been stopped at the time.
        runs.change(run, run.status, finished_at=launch.ended_at)


def _conclude(run: Run) -> None:
    """The command has exited with 0."""
    amiss = checks.inspect(run, 1) if run.proof == Run.Proof.REQUIRED else ""
    if amiss is None:
        return
    if run.proof == Run.Proof.REQUIRED:
        runs.change(run, Status.RUNNING, proof=Run.Proof.REFUTED if amiss else Run.Proof.VERIFIED)
    printed = _printed(run.stages.get(role=Role.COMMAND).launch)
    if amiss:
        runs.end(run, Status.FAILED, result=printed, error=amiss)
    else:
        # As with cron, a command that prints nothing has nothing to say.
        outcome = Run.Outcome.DONE if printed.strip() else Run.Outcome.NOTHING_TO_REPORT
        runs.end(run, Status.SUCCEEDED, result=printed, outcome=outcome)


def _printed(launch: Launch | None) -> str:
    text = output.tail(launch, RESULT_BYTES).strip("\n")
    is_cut = launch and output.summary(launch).size > RESULT_BYTES
    return f"[Earlier output is left out.]\n{text}" if is_cut else text

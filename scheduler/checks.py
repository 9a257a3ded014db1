"""Looks for what a task says that success leaves behind."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from assistant import wording
from assistant.agent import workdir
from assistant.models import Run
from scheduler import stages
from scheduler.models import Recipe, Stage

Role = Stage.Role

# File times are coarse, and a keeper notes its command's start just after the fact.
SLACK_SECONDS = 2


def promised(recipe: Recipe) -> list[str]:
    """Each check, in words."""
    wordings = {
        "the file {} is written during the run": recipe.expect_file,
        "the command “{}” exits 0": recipe.check_command,
        "{} answers": recipe.expect_url,
    }
    return [words.format(subject) for words, subject in wordings.items() if subject]


def inspect(run: Run, attempt: int) -> str | None:
    """Start the checks, once for each attempt. What is amiss, or None while one is under way."""
    plan = run.plan
    found = list(run.stages.filter(attempt=attempt, role__in=Stage.CHECKS))
    if not found:
        if plan.expect_file:  # First, so that the check command cannot be what wrote it.
            stages.settle(stage := Stage(run=run, role=Role.FILE, attempt=attempt), *_judge_file(run))
            found.append(stage)
        for role, subject in ((Role.CHECK, plan.check_command), (Role.URL, plan.expect_url)):
            if subject:
                found.append(stages.start(run, role, attempt))
    if any(stage.passed is None for stage in found):
        return None
    if any(stage.role == Role.FILE and not stage.passed for stage in found):
        note_file(run)  # The check command may have written it since, which must not count next time.
    return "\n".join(stage.evidence for stage in found if not stage.passed)


def note_file(run: Run) -> None:
    """Remember the expected file as it is before the run, so that an old one cannot pass for new."""
    if (plan := run.plan).expect_file:
        with suppress(OSError):
            plan.file_before = _mark(_path(run).stat())
            plan.save(update_fields=["file_before"])


def _path(run: Run) -> Path:
    return workdir.root(run) / os.path.expanduser(run.plan.expect_file)  # noqa: PTH111 (It never raises.)


def _mark(facts: os.stat_result) -> str:
    return f"{facts.st_ino} {facts.st_mtime_ns} {facts.st_size}"


def _judge_file(run: Run) -> tuple[bool, str]:
    assert run.started_at
    name = f"The expected file {run.plan.expect_file}"
    try:
        facts = (path := _path(run)).stat()
    except FileNotFoundError:
        return False, f"{name} does not exist. It was looked for at {_path(run)}."
    except OSError as error:
        return False, f"{name} cannot be checked: {error.strerror}."
    if not stat.S_ISREG(facts.st_mode):
        return False, f"{name} is not a regular file."
    # The time of change, since a copy or a move may keep an old time of writing.
    began = run.started_at.timestamp() - SLACK_SECONDS
    if _mark(facts) == run.plan.file_before or facts.st_ctime < began:
        return False, f"{name} exists, but was not written during this run."
    return True, f"{name} was written during this run: {wording.counted(facts.st_size, 'byte')} at {path}."

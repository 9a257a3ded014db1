"""Checks and tidies what a task executes and how its success is proved, however that was entered."""

from pathlib import PurePath

from django.core.exceptions import ValidationError

from processes import definitions, environment_changes
from scheduler.models import Recipe, Task

TEXTS = ("environment", "expect_file", "check_command", "expect_url", "gate")
MOST_VARIABLE_CHARACTERS = 50_000


def tidy(task: Task) -> None:
    """What its action has no use for is dropped, so that nothing hidden comes back with a later edit."""
    for field in TEXTS:
        setattr(task, field, "" if task.is_reminder else getattr(task, field).replace("\r\n", "\n").strip())
    if not task.is_command:
        task.environment, task.env = "", {}


def check(task: Task, before: Recipe | None) -> None:
    # One that was deleted since must not stand in the way of other edits.
    if task.environment and not (before and before.environment == task.environment):
        try:
            task.environment = environment_changes.named(task.environment).name
        except ValidationError as error:
            raise ValidationError({"environment": error}) from error
    if odd := [name for name in task.env if not definitions.VARIABLE.fullmatch(name)]:
        raise ValidationError({"env": f"“{odd[0][:60]}” is not a variable's name."})
    if sum(len(name) + len(value) for name, value in task.env.items()) > MOST_VARIABLE_CHARACTERS:
        raise ValidationError({"env": f"They may have {MOST_VARIABLE_CHARACTERS:,} characters in all."})
    if task.expect_file and (task.expect_file.endswith("/") or PurePath(task.expect_file).name in ("", "..")):
        raise ValidationError({"expect_file": f"“{task.expect_file}” is a folder. Name a file."})
    if task.expect_url:
        try:
            task.expect_url = definitions.web_address(task.expect_url)
        except ValidationError as error:
            raise ValidationError({"expect_url": error}) from error

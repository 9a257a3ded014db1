"""Decides whether the user is told that a task's run has ended."""

import re
from collections.abc import Sequence

from assistant import wording
from assistant.chat import notices
from assistant.models import Message, Run
from scheduler.models import Task

# Only these explicit outcomes keep a result quiet. A run that gave no verdict is always delivered.
QUIET: dict[str, set[str]] = {
    Task.Notify.ALWAYS: set(),
    Task.Notify.REPORT: {Run.Outcome.NOTHING_TO_REPORT},
    Task.Notify.FAILURE: {Run.Outcome.NOTHING_TO_REPORT, Run.Outcome.DONE},
}


def on_run_ended(run: Run, **_: object) -> None:
    if run.kind == Run.Kind.CHAT or run.status not in (*Run.FAILURES, Run.Status.SUCCEEDED):
        return
    if task := Task.objects.select_for_update().filter(scope=run.conversation_id).first():
        if run.status == Run.Status.SUCCEEDED:
            _succeeded(task, run)
        else:
            _failed(task, run)


def _failed(task: Task, run: Run) -> None:
    # Having heard of missed times, the user has not yet heard that the work itself fails.
    of_the_work = run.status in (Run.Status.FAILED, Run.Status.INTERRUPTED)
    news = not task.announced or (of_the_work and task.announced != run.status)
    announced = run.status if news else task.announced
    Task.objects.filter(pk=task.pk).update(streak=task.streak + 1, announced=announced)
    if news:
        heading = f"{Run.Status(run.status).label}: {run.title}"
        notices.post(run.conversation, heading, run.error, tone=Message.Tone.BAD, run=run)


def reminded(reminders: Sequence[Run]) -> None:
    troubled = Task.objects.filter(scope__in=[run.conversation_id for run in reminders], streak__gt=0)
    troubled.update(streak=0, announced="")
    notices.post_all(
        [
            notices.Notice(run.conversation, f"Reminder: {run.title}{_late(run)}", run.result, run=run)
            for run in reminders
        ]
    )


def _late(run: Run) -> str:
    return f" ({wording.duration(run.lateness)} late)" if run.lateness and run.is_late else ""


def _succeeded(task: Task, run: Run) -> None:
    if task.streak:
        Task.objects.filter(pk=task.pk).update(streak=0, announced="")
    late, text = _late(run), run.result
    if run.kind == Run.Kind.COMMAND:
        text = _fenced(text) or "It exited with status 0, and printed nothing."
    if task.streak:
        heading = (
            f"Recovered after {wording.counted(task.streak, 'failure')}: {run.title}{late} ({run.assurance})"
        )
        notices.post(run.conversation, heading, text, tone=Message.Tone.GOOD, run=run)
    elif run.outcome not in QUIET[task.notify]:
        heading = f"{run.assurance.capitalize()}: {run.title}{late}"
        notices.post(run.conversation, heading, text, tone=Message.Tone.GOOD, run=run)


def _fenced(text: str) -> str:
    """As a block of code, since a notice of success is Markdown."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}" if text.strip() else ""

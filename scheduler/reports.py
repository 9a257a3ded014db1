"""Decides whether the user is told that a task's run has ended."""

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
    news = not task.announced or (task.announced != run.status == Run.Status.FAILED)
    announced = run.status if news else task.announced
    Task.objects.filter(pk=task.pk).update(streak=task.streak + 1, announced=announced)
    if news:
        heading = f"{Run.Status(run.status).label}: {run.title}"
        notices.post(run.conversation, heading, run.error, tone=Message.Tone.BAD, run=run)


def _succeeded(task: Task, run: Run) -> None:
    if task.streak:
        Task.objects.filter(pk=task.pk).update(streak=0, announced="")
    late = f" ({wording.duration(run.lateness)} late)" if run.lateness and run.is_late else ""
    if run.kind == Run.Kind.REMINDER:
        notices.post(run.conversation, f"Reminder: {run.title}{late}", run.result, run=run)
    elif task.streak:
        heading = f"Recovered after {wording.counted(task.streak, 'failure')}: {run.title}{late}"
        notices.post(run.conversation, heading, run.result, tone=Message.Tone.GOOD, run=run)
    elif run.outcome not in QUIET[task.notify]:
        notices.post(
            run.conversation, f"Finished: {run.title}{late}", run.result, tone=Message.Tone.GOOD, run=run
        )

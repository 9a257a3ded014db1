"""A conversation's TODO. A step is "verified" by its deliverable, never by anyone's word."""

from dataclasses import dataclass
from datetime import UTC, datetime

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils import timezone

from assistant import plugins, vault, wording
from assistant.agent import workdir
from assistant.errors import Failed
from assistant.models import Conversation, Run, Todo
from assistant.runtime import machines, wakeups

MOST_STEPS = 40


@dataclass(frozen=True)
class TodoList:
    conversation: Conversation
    run: Run | None = None  # through which it is seen

    @classmethod
    def of(cls, run: Run) -> "TodoList":
        return cls(run.conversation, run)

    @property
    def _owner(self) -> Run | None:
        return self.run if self.run and not self.run.shared_context else None

    def steps(self) -> QuerySet[Todo]:
        return Todo.objects.filter(conversation=self.conversation, run=self._owner)

    def put(self, text: str, status: str | None = None, deliverable: str | None = None) -> Todo:
        """Add a step, or change the one that has this text."""
        steps = list(self.steps())
        step = next((each for each in steps if each.text.casefold() == _line(text).casefold()), None)
        if not step:
            step = Todo(conversation=self.conversation, run=self._owner, text=text)
            if len(steps) >= MOST_STEPS:
                _make_room(steps)
        elif step.status == Todo.Status.DONE and self._is_anew(status):
            step.since = timezone.now()
        if self.run:
            step.workdir = self.run.workdir
            # The work may have been done before its step was written down.
            step.since = min(step.since, self.run.started_at or step.since)
        return change(step, status=status, deliverable=deliverable)

    def _is_anew(self, status: str | None) -> bool:
        """Whether a done step is to be done again. Each run of a task is new work, unlike a chat turn."""
        by_task = self.run is not None and self.run.kind != Run.Kind.CHAT
        return status is not None and (by_task or status != Todo.Status.DONE)

    def as_text(self) -> str:
        return "\n".join(
            f"- [{step.standing}] {step.text}" + (f" ({step.deliverable})" if step.deliverable else "")
            for step in self.steps()
        )


def change(
    step: Todo, *, text: str | None = None, status: str | None = None, deliverable: str | None = None
) -> Todo:
    """What is None stays as it was."""
    step.text = _line(step.text if text is None else text)
    if status is not None:
        step.status = "_".join(status.lower().replace("-", " ").split())
        if step.status not in Todo.Status.values:
            raise ValidationError(f"A step's status is one of: {', '.join(Todo.Status.values)}.")
    if deliverable is not None:
        step.deliverable = _clean_deliverable(deliverable)
    step.clean_fields(exclude=["conversation", "run", "checked_at"])
    _check(step)
    step.save()
    wakeups.after_commit(wakeups.PAGES)
    return step


def _make_room(steps: list[Todo]) -> None:
    oldest = next((each for each in steps if each.status == Todo.Status.DONE), None)
    if not oldest:
        raise ValidationError(f"A TODO holds up to {MOST_STEPS} open steps. Finish one first.")
    oldest.delete()


def _line(text: str) -> str:
    return vault.redact(" ".join(text.split()))


def _clean_deliverable(text: str) -> str:
    kind, _, name = (part.strip() for part in vault.redact(text).partition(":"))
    if not (kind or name):
        return ""
    if kind.lower() not in plugins.deliverables or not name:
        kinds = ", ".join(plugins.deliverables)
        raise ValidationError(f"Write a deliverable like file:report.md. The kinds are {kinds}.")
    return f"{kind.lower()}:{name}"


def _check(step: Todo) -> None:
    step.verified, step.evidence, step.checked_at = False, "", None
    if step.status == Todo.Status.DONE and step.deliverable:
        kind, _, name = step.deliverable.partition(":")
        step.checked_at = timezone.now()
        try:
            step.evidence, step.verified = plugins.deliverables[kind](step, name), True
        except (Failed, OSError) as error:
            step.evidence = str(error)


def _file(step: Todo, name: str) -> str:
    path = workdir.locate(Run(conversation=step.conversation, workdir=step.workdir), name)
    if not path.is_file():
        raise Failed(f"There is no file {path}.")
    stat = path.stat()
    if datetime.fromtimestamp(stat.st_ctime + workdir.STAMP_SLACK, UTC) < step.since:
        raise Failed(f"{path} has not changed since this work began.")
    if not stat.st_size:
        raise Failed(f"{path} is empty.")
    return f"{path} has {wording.counted(stat.st_size, 'byte')}."


plugins.deliverables["file"] = _file


@receiver(plugins.run_ended)
def _check_again(run: Run, **_: object) -> None:
    """A deliverable may have come, or gone, after its step was ticked."""
    # If it reached the model, and was not ended from a machine that lacks its files.
    if run.context_until is not None and machines.is_here(run.machine):
        steps = TodoList.of(run).steps().filter(checked_at__gte=run.started_at)
        for step in steps.select_related("conversation"):
            change(step)

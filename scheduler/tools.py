"""The assistant's scheduling tools. In a chat the user confirms each change. Elsewhere it takes a grant."""

from pathlib import Path
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import Field

from assistant.agent import grants
from assistant.agent.tool import Job, Tool, ToolError, approval
from assistant.chat import notices
from assistant.errors import sentences
from assistant.models import Call, Message, Pause, Run
from scheduler import entries, summary
from scheduler.models import Task

MOST_CHANGES = 10  # by one run
MOST_UNCONFIRMED = 50  # enabled tasks that scheduled runs have made, which could otherwise breed
PAGE = 50


class SchedulingTool(Tool):
    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return job.run.kind == Run.Kind.CHAT or "schedule" in job.grants


class ListTasks(SchedulingTool):
    """List the scheduled tasks."""

    name = "list_tasks"
    offset: int = 0

    def apply(self, job: Job) -> str:
        start = min(max(self.offset, 0), 10**9)
        found = list(Task.objects.order_by("-pk")[start : start + PAGE + 1])
        lines = [f"{t.pk}. {t.title}: {summary.schedule(t)} {t.action}: {t.text[:150]}" for t in found[:PAGE]]
        more = [f"[There are more. Read on with offset={start + PAGE}.]"] if len(found) > PAGE else []
        return "\n".join(lines + more) or "There are no tasks."


class Change(SchedulingTool):
    """A call that stores a task."""

    def needs(self, job: Job) -> Pause | None:
        assert job.call
        earlier = Call.objects.filter(step__run=job.run, tool__in=[ScheduleTask.name, ChangeTask.name])
        if earlier.filter(pk__lt=job.call.pk).count() >= MOST_CHANGES:
            raise ToolError(f"One run may make at most {MOST_CHANGES} scheduling calls.")
        if job.run.kind != Run.Kind.CHAT:
            return None
        # A rehearsal, so that the card shows exactly what would be stored.
        with transaction.atomic():
            task, assumed = self._store(job)
            detail, note = summary.whole(task), " ".join([summary.upcoming(task), *assumed])
            transaction.set_rollback(True)
        return approval(f"{self._verb()} “{task.title}”?", detail, note=note)

    def apply(self, job: Job) -> str:
        task, assumed = self._store(job)
        said = " ".join([summary.schedule(task), *assumed, task.problem]).strip()
        heading = f"Task {task.pk} saved: {task.title}"
        notices.post(job.run.conversation, heading, said, tone=Message.Tone.GOOD, run=job.run)
        return f"{heading}. {said}"

    def _store(self, job: Job) -> tuple[Task, tuple[str, ...]]:
        assert job.call
        task, entry = self._target(job)
        entry = {key: value for key, value in entry.items() if value not in (None, "")}
        # Read as of the moment the model saw, so that "in 30 minutes" is the same on the card and after it.
        asked_at = job.call.step.asked_at
        try:
            assumed = entries.save(task, entry, asked_at)
        except ValidationError as error:
            raise ToolError(sentences(error)) from error
        if job.run.kind != Run.Kind.CHAT:
            _require_no_more_than(job, task)
        return task, assumed

    def _target(self, job: Job) -> tuple[Task, dict[str, Any]]:
        raise NotImplementedError

    def _verb(self) -> str:
        raise NotImplementedError


class ScheduleTask(Change):
    """Schedule a reminder (remind: its text) or work for you (assistant: the instruction).
    when: plain words such as "in 30 minutes" or "every weekday at 8am"; do no date arithmetic."""

    name = "schedule_task"
    title: str
    when: str
    remind: str | None = None
    assistant: str | None = None
    notify: Literal["always", "report", "failure"] | None = None
    workdir: str | None = None
    shared_context: bool | None = None
    allow: list[str] | None = Field(
        None, description="Grants, like write, network, web:HOST, secret:NAME, email"
    )
    expect_file: str | None = None

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.TASK, f"Schedule “{self.title}”"

    def _verb(self) -> str:
        return "Schedule"

    def _target(self, job: Job) -> tuple[Task, dict[str, Any]]:
        run = job.run
        task = Task(origin=f"Made by the assistant in run {run.pk}, “{run.title}”", origin_run=run)
        entry = self.model_dump() | {"tz": run.zone}
        if run.kind != Run.Kind.CHAT and self.assistant:
            entry |= {"profile": run.profile, "model": run.model, "workdir": self.workdir or run.workdir}
        return task, entry | {
            "conversation": [str(each.pk) for each in notices.audience_of(run.conversation)]
        }


class ChangeTask(Change):
    """Change a task, or disable it. Give only what changes."""

    name = "change_task"
    id: int
    title: str | None = None
    when: str | None = None
    remind: str | None = None
    assistant: str | None = None
    notify: Literal["always", "report", "failure"] | None = None
    enabled: bool | None = None

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.TASK, f"{self._verb()} task {self.id}"

    def _verb(self) -> str:
        return "Disable" if self.enabled is False else "Change"

    def _target(self, job: Job) -> tuple[Task, dict[str, Any]]:
        task = Task.objects.select_related("origin_run").filter(pk=self.id).first()
        if not task:
            raise ToolError(f"There is no task {self.id}. Use list_tasks.")
        makers = {task.scope_id, task.origin_run.conversation_id if task.origin_run else None}
        if job.run.kind != Run.Kind.CHAT and job.run.conversation_id not in makers:
            raise ToolError("A scheduled run may change only its own task and the tasks that it made.")
        if self.remind and (task.has_checks or task.gate):
            raise ToolError("A reminder would lose this task's checks or gate, which only the user may drop.")
        if task.is_command and (self.remind or self.assistant):
            raise ToolError("This task runs a command, which only the user may change.")
        return task, self.model_dump(exclude={"id"})


def _require_no_more_than(job: Job, task: Task) -> None:
    """Nobody confirms what a scheduled run stores, so it may hand on only what it has."""
    if extra := [name for name in grants.held_by(task.scope) if not grants.covers(job.grants, name)]:
        raise ToolError(f"This run cannot hand on a grant that it lacks: {', '.join(sorted(extra))}.")
    own = job.run.workdir
    if task.workdir and not (own and Path(task.workdir).resolve().is_relative_to(Path(own).resolve())):
        raise ToolError("The task's working directory must be inside this run's own.")
    unconfirmed = Task.objects.enabled().filter(origin_run__kind=Run.Kind.ASSISTANT)
    if task.enabled and unconfirmed.count() > MOST_UNCONFIRMED:
        raise ToolError(f"Scheduled runs have made {MOST_UNCONFIRMED} enabled tasks, which is the limit.")


TOOLS = [ScheduleTask, ListTasks, ChangeTask]

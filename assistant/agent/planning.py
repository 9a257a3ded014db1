"""The tool with which a run keeps its TODO."""

from typing import Literal

from pydantic import BaseModel, Field

from assistant import todos
from assistant.agent.tool import Job, Tool


class Item(BaseModel):
    text: str
    status: Literal["pending", "in_progress", "blocked", "done"] | None = None
    deliverable: str | None = Field(None, description="file:PATH, download:PATH, command:NAME or task:ID")


class UpdateTodo(Tool):
    """Add or change (by text) steps of the TODO, for long work."""

    name = "update_todo"
    steps: list[Item] = Field(max_length=todos.MOST_STEPS)

    @property
    def uses_disk(self) -> bool:  # type: ignore[override]
        return any(item.deliverable for item in self.steps)

    def apply(self, job: Job) -> str:
        todo = todos.TodoList.of(job.run)
        steps = [todo.put(item.text, item.status, item.deliverable) for item in self.steps]
        unproved = [step for step in steps if step.evidence and not step.verified]
        return "\n".join(["Saved.", *(f"“{step}” is only claimed: {step.evidence}" for step in unproved)])

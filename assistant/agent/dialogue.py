"""The tools with which a run speaks to the user."""

from typing import Literal

from assistant.agent.tool import Job, Tool, ToolError
from assistant.models import Pause

MOST_CHOICES = 12


class AskUser(Tool):
    """Ask the user and wait. Only if you cannot go on. Never ask for a secret."""

    name = "ask_user"
    question: str
    choices: list[str] | None = None

    def needs(self, job: Job) -> Pause:
        choices = list(dict.fromkeys(filter(None, (choice.strip() for choice in self.choices or ()))))
        if not self.question.strip():
            raise ToolError("The question is empty.")
        if len(choices) > MOST_CHOICES:
            raise ToolError(f"Offer at most {MOST_CHOICES} choices.")
        return Pause(kind=Pause.Kind.QUESTION, prompt=self.question.strip(), choices=choices)

    def apply(self, job: Job) -> str:
        return job.answer


class ReportOutcome(Tool):
    """End the run. The user reads the summary. Use failed if the work was not done."""

    name = "report_outcome"
    status: Literal["done", "nothing_to_report", "failed"]
    summary: str = ""

    def apply(self, job: Job) -> str:
        if self.status == "done" and not self.summary.strip():
            raise ToolError("The summary is empty. Say what was done.")
        return "Recorded."

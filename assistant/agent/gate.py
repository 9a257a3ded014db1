"""Decides, for each tool call, whether it may be made now. No call reaches a tool any other way."""

from dataclasses import dataclass, replace

import pydantic

from assistant import runs, vault
from assistant.agent import mcp_tools
from assistant.agent.tool import Job, Tool, ToolError, catalogue
from assistant.models import Call, Pause

AGAIN, AS_IF_DONE, STOP = "Run it again", "Carry on as if done", "Stop"


@dataclass(frozen=True)
class Cleared:
    tool: Tool
    job: Job


@dataclass(frozen=True)
class Settled:
    state: Call.State
    result: str
    files: tuple[str, ...] = ()


class Stopped(Exception):
    """The user chose to end the run."""


class Elsewhere(Exception):
    """The call needs another machine's disk."""


def offered(job: Job) -> list[type[Tool]]:
    return [tool for tool in catalogue().values() if tool.is_offered(job)] + mcp_tools.offered(job)


def review(call: Call, job: Job) -> Cleared | Settled | Pause:
    """Clear the call, settle it without making it, or give the unsaved pause that it needs."""
    past = list(call.pauses.all())
    if call.state == Call.State.INTENDED:
        doubt = _doubt(call)
        choice = _answer_to(doubt, past)
        if choice is None:
            return doubt
        if choice.answer == AS_IF_DONE:
            return Settled(
                Call.State.UNCONFIRMED, "This was interrupted. The user says to carry on as if it was done."
            )
        if choice.answer != AGAIN:
            raise Stopped
    if denial := next((pause for pause in past if pause.status == Pause.Status.DENIED), None):
        note = f" Their note: {denial.answer}" if denial.answer else ""
        return Settled(Call.State.DENIED, f"The user denied this, so it was not done.{note}")

    job = replace(job, call=call)
    tool = _parse(call, job)
    if tool.uses_disk and not runs.tie(job.run):
        raise Elsewhere
    if (receipt := tool.receipt()) != (call.deed, call.subject):
        call.deed, call.subject = receipt[0], job.redact(receipt[1])
        call.save(update_fields=["deed", "subject"])
    for name in tool.secret_names():
        if not vault.find(name):
            return Pause(
                kind=Pause.Kind.CREDENTIAL, subject=name, prompt=f"This run needs the secret {name}."
            )
    if need := tool.needs(job):
        answered = _answer_to(need, past)
        return Cleared(tool, replace(job, answer=answered.answer)) if answered else need
    return Cleared(tool, job)


def _answer_to(need: Pause, past: list[Pause]) -> Pause | None:
    return next((pause for pause in past if (pause.kind, pause.subject) == (need.kind, need.subject)), None)


def _doubt(call: Call) -> Pause:
    return Pause(
        kind=Pause.Kind.QUESTION,
        subject=f"attempt {call.attempts}",
        prompt=f"Nightdesk stopped in the middle of `{call.tool}`, so this may have happened. What now?",
        detail=call.arguments,
        choices=[AGAIN, AS_IF_DONE, STOP],
        only_choices=True,
    )


def _parse(call: Call, job: Job) -> Tool:
    tools = {tool.name: tool for tool in offered(job)}
    if call.tool not in tools:
        raise PermissionError(f"This run has no tool {call.tool}. It has: {', '.join(tools)}.")
    try:
        return tools[call.tool].model_validate_json(call.arguments)
    except pydantic.ValidationError as error:
        if any(each["loc"] == ("INVALID_JSON",) for each in error.errors()):  # As pydantic-ai wraps them.
            raise ToolError("Bad arguments. They must be one valid JSON object.") from error
        faults = (
            f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
        )
        raise ToolError(f"Bad arguments. {'; '.join(faults)}.") from error

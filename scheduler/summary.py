"""A task in words, drawn from its stored fields. Confirmation cards and receipts both use it."""

from assistant import wording
from assistant.agent import grants
from scheduler import checks
from scheduler.models import Task


def upcoming(task: Task) -> str:
    return (
        f"Next: {wording.moment(task.next_run_at, task.zone)}."
        if task.next_run_at
        else f"It is {task.state}."
    )


def schedule(task: Task) -> str:
    return f"{task.rule.describe()} ({task.zone}). {upcoming(task)}"


def place(task: Task) -> str:
    """Where a command task runs."""
    where = f"in the environment “{task.environment}”" if task.environment else "on the host, with no sandbox"
    held = grants.held_by(task.scope)
    idle = sorted(name for name in held if name != "ssh-agent" and not name.startswith("secret:"))
    caveat = f" These grants change nothing for a command: {', '.join(idle)}." if idle else ""
    return f"It runs in {task.workdir or 'your home folder'}, {where}.{caveat}"


def whole(task: Task) -> str:
    lines = [f"Title: {task.title}", f"When: {task.rule.describe()} ({task.zone})"]
    if task.is_reminder:
        return "\n".join([*lines, f"Reminds you: {task.text}"])
    allowed = "; ".join(grants.describe(name) for name in sorted(grants.held_by(task.scope)))
    lines.append(f"Tells you: {task.get_notify_display().lower()}")
    if task.gate:
        lines.append(f"Gate command: {' '.join(task.gate.split())}")
    if task.has_checks:
        lines.append(f"Checks that: {' '.join('; '.join(checks.promised(task)).split())}")
    if task.is_command:
        return "\n".join([*lines, place(task), f"Runs the command: {task.text}"])
    lines += [
        f"Working directory: {task.workdir or 'a private one'}",
        f"Context: {'shared between its runs' if task.shared_context else 'fresh for each run'}",
        f"Grants: {allowed or 'none, so it may read its working directory and must ask for the rest'}",
        # Last, so that no line of it can pass for one of the above.
        f"Asks the assistant: {task.text}",
    ]
    return "\n".join(lines)

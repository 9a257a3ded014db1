"""Tasks to start from. Each only fills in the form."""

from dataclasses import dataclass
from typing import Any

from scheduler.models import Task


@dataclass(frozen=True)
class Starter:
    when: str
    values: dict[str, Any]  # of the form's fields


STARTERS = {
    "summary": Starter(
        "every weekday at 08:00",
        {
            "action": Task.Action.ASSISTANT,
            "title": "Project summary",
            "text": (
                "Read the files and the git log of the working directory. "
                "In five lines, say what changed since yesterday and what looks unfinished."
            ),
            "notify": Task.Notify.ALWAYS,
        },
    ),
    "watch": Starter(
        "every weekday at 09:00",
        {
            "action": Task.Action.ASSISTANT,
            "title": "Test watch",
            "text": "Run the tests of the working directory. If any fail, name them and the likely cause.",
            "notify": Task.Notify.FAILURE,
        },
    ),
    "diary": Starter(
        "every day at 18:00",
        {
            "action": Task.Action.ASSISTANT,
            "title": "Evening diary",
            "text": "Ask me how the day went. Write a short entry that notes what is new since the last one.",
            "shared_context": True,
            "notify": Task.Notify.ALWAYS,
        },
    ),
    "disk": Starter(
        "every 6 hours",
        {
            "action": Task.Action.COMMAND,
            "title": "Disk space",
            "text": """df -P ~ | awk 'NR == 2 && $5 + 0 > 90 { print "The disk is " $5 " full."; exit 1 }'""",
            "notify": Task.Notify.FAILURE,
        },
    ),
    "review": Starter(
        "every Friday at 16:00",
        {
            "action": Task.Action.REMIND,
            "title": "Weekly review",
            "text": "Clear the inbox, look over the week, and choose three things for the next.",
        },
    ),
}

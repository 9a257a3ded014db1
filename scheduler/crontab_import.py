"""Makes tasks of a crontab's jobs. They are disabled, since cron may still be running them."""

import json
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import vault, zones
from assistant.errors import sentences
from scheduler import crontab, entries, tasks
from scheduler.crontab import Line
from scheduler.models import Task
from scheduler.rules import ScheduleError, zone_named

LARGEST_FILE = 500_000
MOST_LINES = 1000  # other than comments and blank ones
NEXT_STEP = "They are disabled, so that nothing runs twice. Take each out of the crontab, then enable it."


@dataclass
class Report:
    taken: list[tuple[Line, Task]] = field(default_factory=list)
    refused: list[Line] = field(default_factory=list)
    noted: list[Line] = field(default_factory=list)

    def sentences(self) -> list[str]:
        said = [(line.number, f"is not imported: {line.problem} ({line.text})") for line in self.refused]
        said += [(line.number, f"has a note: {' '.join(line.notes)}") for line in self.noted]
        return [f"Line {number} {words}" for number, words in sorted(said)]


def text_of(data: bytes) -> str | None:
    """The file as text, or None if it is JSON."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    return None if text.lstrip().startswith(("[", "{")) else text


def load(text: str, *, system: bool | None = None, zone: str = "", preview: bool = False) -> Report:
    """Add every job that can be taken. A preview does the same, and then undoes it."""
    report, now, lines = Report(), timezone.now(), _lines(text, system, zone)
    checked = []
    for line in lines:
        if line.entry:
            origin = f"Imported from line {line.number} of a crontab"
            try:
                checked.append((line, entries.draft(line.entry, origin, now)))
            except ValidationError as error:
                line.problem = sentences(error)
    with transaction.atomic():
        earlier = {_likeness(task): task.pk for task in Task.objects.filter(action=Task.Action.COMMAND)}
        for line, draft in checked:
            if twin := earlier.get(_likeness(draft.task)):
                line.problem = f"Task {twin} already runs this command at these times."
        report.taken = [(line, draft.task) for line, draft in checked if not line.problem]
        tasks.add([draft for line, draft in checked if not line.problem])
        transaction.set_rollback(preview)
    for line in lines:
        if line.problem:
            line.text, line.problem = vault.redact(line.text)[:200], vault.redact(line.problem)
            report.refused.append(line)
        elif line.notes:
            report.noted.append(line)
    return report


def _lines(text: str, system: bool | None, zone: str) -> list[Line]:
    if len(text) > LARGEST_FILE:
        raise ValidationError(f"A crontab may have up to {LARGEST_FILE:,} characters.")
    if sum(1 for each in text.splitlines() if each.strip()[:1] not in ("", "#")) > MOST_LINES:
        raise ValidationError(f"A crontab may have up to {MOST_LINES:,} lines, not counting comments.")
    try:
        zone = zone_named(zone) if zone.strip() else zones.machine()
    except ScheduleError as error:
        raise ValidationError({"tz": str(error)}) from error
    return crontab.read(text, zone=zone, system=system)


def _likeness(task: Task) -> tuple[object, ...]:
    return task.text, task.schedule.get("cron"), task.zone, task.workdir, tuple(sorted(task.env.items()))

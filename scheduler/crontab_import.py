"""Makes tasks of a crontab's jobs. They are disabled, since cron may still be running them."""

import json
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import vault, zones
from assistant.errors import sentences
from scheduler import crontab, entries
from scheduler.crontab import Line
from scheduler.models import Task
from scheduler.rules import ScheduleError, zone_named

LARGEST_FILE = 500_000
# Other than comments and blank ones. An import is one transaction, for which the clock may have to wait.
MOST_LINES = 1000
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


@transaction.atomic
def load(text: str, *, system: bool | None = None, zone: str = "", preview: bool = False) -> Report:
    """Add every job that can be taken. A preview does just the same, and then undoes it."""
    report, now = Report(), timezone.now()
    earlier = {_likeness(task): task.pk for task in Task.objects.filter(action=Task.Action.COMMAND)}
    for line in _lines(text, system, zone):
        if line.entry:
            try:
                with transaction.atomic():
                    entries.save(
                        task := Task(origin=f"Imported from line {line.number} of a crontab"), line.entry, now
                    )
                    if twin := earlier.get(_likeness(task)):
                        raise ValidationError(f"Task {twin} already runs this command at these times.")
                report.taken.append((line, task))
            except ValidationError as error:
                line.problem = sentences(error)
        if line.problem:
            line.text, line.problem = vault.redact(line.text)[:200], vault.redact(line.problem)
            report.refused.append(line)
        elif line.notes:
            report.noted.append(line)
    transaction.set_rollback(preview)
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

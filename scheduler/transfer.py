"""Exporting and importing tasks. Secrets are only ever named."""

import json
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant.chat import conversations
from assistant.errors import sentences
from scheduler import entries
from scheduler.models import Task

LARGEST_FILE = 20_000_000
MOST_TASKS = 20_000
MOST_FAULTS = 50


def export() -> list[dict[str, Any]]:
    every = Task.objects.select_related("scope").prefetch_related(
        "scope__grants", "scope__audience", "scope__destinations"
    )
    return [entries.of(task) for task in every.order_by("pk")]


@transaction.atomic
def load(data: bytes) -> list[Task]:
    """Add every task in the file or, if any is bad, none."""
    now, made, faults = timezone.now(), [], []
    for number, entry in enumerate(_entries(data), start=1):
        try:
            if not isinstance(entry, dict):
                raise ValidationError(
                    "It must be an object with a title, a when, and a remind, an assistant or a command."
                )
            _create_conversations(entry)
            entries.save(task := Task(origin="Imported"), entry, now)
            made.append(task)
        except ValidationError as error:
            title = f" (“{entry['title']}”)" if isinstance(entry, dict) and entry.get("title") else ""
            faults.append(f"Entry {number}{title[:80]}: {sentences(error)}")
    if faults:
        more = [f"And {len(faults) - MOST_FAULTS:,} more."] if len(faults) > MOST_FAULTS else []
        raise ValidationError("\n".join(["Nothing was imported.", *faults[:MOST_FAULTS], *more]))
    return made


def _entries(data: bytes) -> list[object]:
    if len(data) > LARGEST_FILE:
        raise ValidationError(f"The file is over {LARGEST_FILE // 1_000_000} MB, the limit for an import.")
    try:
        found = json.loads(data, object_pairs_hook=_without_repeats)
    except RecursionError as error:
        raise ValidationError("The file is nested too deeply to be a list of tasks.") from error
    except ValueError as error:
        raise ValidationError(f"The file is not JSON: {error}.") from error
    found = [found] if isinstance(found, dict) else found
    if not isinstance(found, list) or len(found) > MOST_TASKS:
        raise ValidationError(f"The file must hold a JSON array of up to {MOST_TASKS:,} tasks.")
    return found


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found:
            raise ValidationError(f"An entry gives “{key}” twice.")
        found[key] = value
    return found


def _create_conversations(entry: entries.Entry) -> None:
    """A new data folder has only the main conversation."""
    for title in entries.read(entry).get("conversation", ()):
        # A number may be an id, or a title such as "2030".
        if not any(title.lower() in (str(each.pk), each.title.lower()) for each in conversations.listed()):
            conversations.create(title)

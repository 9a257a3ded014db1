"""Exporting and importing tasks. Secrets are only ever named."""

import json
from functools import cache, partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from assistant.chat import conversations
from assistant.errors import sentences
from assistant.models import Conversation
from scheduler import entries, tasks
from scheduler.models import Task

LARGEST_FILE = 20_000_000
MOST_TASKS = 20_000
MOST_FAULTS = 50


def export() -> list[dict[str, Any]]:
    return [entries.of(draft) for draft in tasks.drafts_of(Task.objects.all())]


def load(data: bytes, *, preview: bool = False) -> list[tasks.Draft]:
    """Add every task in the file or, if any is bad, none. A preview does the same, and then undoes it."""
    now, drafts, faults = timezone.now(), [], []
    missing: dict[str, Conversation] = {}
    # A number may be an id, or a title such as "2030".
    known = {name for each in conversations.listed() for name in (str(each.pk), each.title.lower())}
    find = cache(partial(_conversation, known, missing))
    for number, entry in enumerate(_entries(data), start=1):
        try:
            if not isinstance(entry, dict):
                raise ValidationError(
                    "It must be an object with a title, a when, and a remind, an assistant or a command."
                )
            drafts.append(entries.draft(entry, "Imported", now, find))
        except ValidationError as error:
            title = f" (“{entry['title']}”)" if isinstance(entry, dict) and entry.get("title") else ""
            faults.append(f"Entry {number}{title[:80]}: {sentences(error)}")
    if faults:
        more = [f"And {len(faults) - MOST_FAULTS:,} more."] if len(faults) > MOST_FAULTS else []
        raise ValidationError("\n".join(["Nothing was imported.", *faults[:MOST_FAULTS], *more]))
    try:
        with transaction.atomic():
            Conversation.objects.bulk_create(missing.values())
            tasks.add(drafts)
            transaction.set_rollback(preview)
    except IntegrityError as error:
        cause = "A conversation or destination that the file names was deleted meanwhile."
        raise ValidationError(f"Nothing was imported. {cause} Try again.") from error
    return drafts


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


def _conversation(known: set[str], missing: dict[str, Conversation], name: str) -> Conversation:
    """A new data folder has only the main conversation, so the others are made with the tasks."""
    title = " ".join(name.split())
    if title.lower() in known:
        return entries.find_conversation(title)
    (new := Conversation(title=title)).clean_fields()
    return missing.setdefault(title.lower(), new)

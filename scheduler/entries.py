"""A task as plain keys and values, which is how flags, import files and the assistant's tools give it."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import costs, zones
from assistant.chat.delivery import destinations
from assistant.models import Conversation
from assistant.site.sharing import LOCAL
from processes import definitions
from scheduler import phrases, recipes, spans, tasks
from scheduler.models import Task
from scheduler.rules import Rule, ScheduleError, zone_named

Entry = Mapping[str, Any]
_DEFAULTS = Task()


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValidationError("It must be text.")
    return value


def _word(value: object) -> str:
    word = _text(value).strip().lower()
    if word not in Task.Notify.values:
        raise ValidationError(f"Choose one of: {', '.join(Task.Notify.values)}.")
    return word


def _flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise ValidationError("It must be true or false.")
    return word in ("true", "yes", "1")


def _number(value: object) -> int:
    word = re.sub(r"(?<=\d)[,_ ](?=\d{3}(?!\d))", "", str(value).strip().removesuffix(".0"))
    if not (word.isdecimal() and len(word) < 10):
        raise ValidationError("It must be a whole number.")
    return int(word)


def _span(value: object) -> timedelta | None:
    return None if str(value).strip().lower() in ("", "none", "default") else spans.parse(str(value))


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [text for item in items if (text := _text(item).strip())]


def _variables(value: object) -> dict[str, str]:
    if isinstance(value, dict):
        return {name: _text(text) for name, text in value.items()}
    try:
        return definitions.variables(_texts(value))
    except ValidationError as error:
        raise ValidationError(error.messages) from error


def _cap(value: object) -> timedelta:
    """A number alone is seconds, as for `timeout`."""
    text = str(value).strip()
    return spans.parse(f"{text}s" if text.replace(".", "", 1).isdecimal() else text)


# The keys that are also the names of a task's fields, and how each is read.
FIELDS: dict[str, Callable[[object], object]] = {
    "title": _text,
    "follows_machine_zone": _flag,
    "skip_if_late": _span,
    "needs_network": _flag,
    "needs_power": _flag,
    "notify": _word,
    "profile": _text,
    "model": _text,
    "machine": _text,
    "workdir": _text,
    "shared_context": _flag,
    "pause_expiry": _span,
    "max_steps": _number,
    "max_time": _cap,
    "max_tokens": _number,
    "daily_tokens": _number,
    "daily_cost": lambda value: costs.amount(str(value)),
    "environment": _text,
    "env": _variables,
    "gate": _text,
    "expect_file": _text,
    "check_command": _text,
    "expect_url": _text,
}
READERS: dict[str, Callable[[object], Any]] = FIELDS | {
    "when": _text,
    "tz": _text,
    "schedule": lambda value: value,
    "remind": _text,
    "assistant": _text,
    "command": _text,
    "allow": _texts,
    "conversation": _texts,
    "deliver": _texts,
    "enabled": _flag,
}
ASSISTANT_ONLY = ("profile", "model", "workdir", "shared_context", "allow", "needs_network", "needs_power")
ALIASES = {"check": "check_command", "timeout": "max_time"}
# For each action, the keys that it has no use for, and why.
UNUSED: dict[str, tuple[tuple[str, ...], str]] = {
    Task.Action.REMIND: (
        (*ASSISTANT_ONLY, *recipes.TEXTS, "env"),
        "A reminder only posts its text, so this does not apply.",
    ),
    Task.Action.ASSISTANT: (
        ("environment", "env"),
        "This is for command tasks. The assistant's commands run in the sandbox that its grants describe.",
    ),
    Task.Action.COMMAND: (
        ("profile", "model", "shared_context"),
        "A command task calls no model, so this does not apply.",
    ),
}


def read(entry: Entry) -> dict[str, Any]:
    """Check each value's type. A null is the same as a key left out."""
    values, errors = {}, {}
    for typed, value in entry.items():
        key = "_".join(typed.lower().replace("-", " ").split())
        key = ALIASES.get(key, key)
        try:
            if key not in READERS:
                raise ValidationError("A task has no such setting.")
            if key in values:
                raise ValidationError("It is given twice.")
            if value is not None:
                values[key] = READERS[key](value)
        except ValidationError as error:
            errors[typed] = error
    if errors:
        raise ValidationError(errors)
    return values


def find_conversation(name: str) -> Conversation:
    Conversation.objects.main()
    visible = Conversation.objects.visible()
    found = list(visible.filter(pk=int(name))) if name.isdecimal() and len(name) < 10 else []
    found = found or list(visible.filter(title__iexact=name))
    if len(found) != 1:
        problem = (
            f"Several conversations are called “{name}”" if found else f"There is no conversation “{name}”"
        )
        raise ValidationError({"conversation": f"{problem}. Give an id from `nightdesk chat list`."})
    return found[0]


@transaction.atomic
def save(task: Task, entry: Entry, now: datetime | None = None) -> tuple[str, ...]:
    """Store a new task, or the given changes to one. Returns what was assumed in reading its schedule."""
    now, values = now or timezone.now(), read(entry)
    rule, assumed = _fill(task, values, now)
    tasks.save(task, rule, read_at=now, **_lists(values, find_conversation))
    if "enabled" in values and values["enabled"] != task.enabled:
        (tasks.enable if values["enabled"] else tasks.disable)(task)
    return assumed


def draft(
    entry: Entry, origin: str, now: datetime, find: Callable[[str], Conversation] = find_conversation
) -> tasks.Draft:
    """A new task, checked as `save` checks it, for `tasks.add` to store."""
    task, values = Task(origin=origin), read(entry)
    rule, _ = _fill(task, values, now)
    tasks.check(made := tasks.Draft(task, **_lists(values, find)), rule, now)
    return made


def _fill(task: Task, values: Entry, now: datetime) -> tuple[Rule | None, tuple[str, ...]]:
    for key in FIELDS.keys() & values.keys():
        setattr(task, key, values[key])
    _set_action(task, values)
    if not task.pk:
        task.disabled = not values.get("enabled", True)
    try:
        return _schedule(task, values, now)
    except ScheduleError as error:
        raise ValidationError({"when": str(error)}) from error


def _lists(values: Entry, find: Callable[[str], Conversation]) -> dict[str, Any]:
    return {
        "allow": values.get("allow"),
        "audience": list(map(find, values["conversation"])) if "conversation" in values else None,
        "deliver": destinations.find_all(values["deliver"]) if "deliver" in values else None,
    }


def _set_action(task: Task, values: Entry) -> None:
    actions = [action for action in Task.Action if action in values]
    if len(actions) > 1 or not (actions or task.pk):
        raise ValidationError("Give exactly one of remind, assistant and command.")
    if actions:
        task.action, task.text = actions[0], values[actions[0]]
    unused, why = UNUSED[task.action]
    if extra := [key for key in unused if values.get(key)]:
        raise ValidationError(dict.fromkeys(extra, why))


def _schedule(task: Task, values: Entry, now: datetime) -> tuple[Rule | None, tuple[str, ...]]:
    zone = task.zone if task.pk and not task.follows_machine_zone else zones.machine()
    zone = zone_named(values["tz"]) if values.get("tz", "").strip() else zone
    if "when" in values and "schedule" in values:
        raise ScheduleError("Give either when or schedule, not both.")
    if "schedule" in values:
        return Rule.from_json(values["schedule"]), ()
    if "when" in values:
        # An export holds finished tasks too.
        reading = phrases.parse(values["when"], zone=zone, now=now, allow_past=task.disabled and not task.pk)
        return reading.rule, reading.assumed
    if not task.pk:
        raise ScheduleError("Say when it should run.")
    return (task.rule.moved_to(zone) if zone != task.zone else None), ()


def of(source: Task | tasks.Draft, *, defaults: bool = False) -> dict[str, Any]:
    """The entry that makes this task again. Settings at their defaults are left out unless asked for."""
    whole = tasks.drafts_of(Task.objects.filter(pk=source.pk))[0] if isinstance(source, Task) else source
    task = whole.task
    entry: dict[str, Any] = {"title": task.title, **_when(task.rule), task.action: task.text}
    for key in FIELDS:
        if (value := getattr(task, key)) != getattr(_DEFAULTS, key) or defaults:
            flag = "check" if key == "check_command" else key  # Django has a `Model.check` of its own.
            entry[flag] = _plain(value)
    if entry.get("machine") == LOCAL:
        del entry["machine"]
    lists = {
        "allow": list(whole.allow or ()),
        "conversation": [conversation.title for conversation in whole.audience or ()],
        "deliver": sorted(destination.name for destination in whole.deliver or ()),
    }
    return (
        entry | {key: names for key, names in lists.items() if names or defaults} | {"enabled": task.enabled}
    )


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return spans.spell(value)
    return float(value) if isinstance(value, Decimal) else value


def _when(rule: Rule) -> dict[str, Any]:
    phrase = phrases.spell(rule, now=timezone.now())
    if len(phrase) > phrases.LONGEST_PHRASE:
        return {"schedule": rule.to_json()}
    return {"when": phrase, "tz": rule.zone}

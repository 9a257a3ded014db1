"""Checks the tasks that TODO steps name."""

from django.db.models import Q

from assistant.errors import Failed
from assistant.models import Todo
from scheduler import summary
from scheduler.models import Task


def task(step: Todo, name: str) -> str:
    named = Q(title__iexact=name) | Q(pk=int(name) if name.isdecimal() and len(name) < 10 else 0)
    found = Task.objects.filter(named, created_at__gte=step.since).order_by("-pk").first()
    if not found:
        raise Failed(f"No task {name} was made for this work.")
    if found.disabled:
        raise Failed(f"Task {found.pk} is disabled.")
    return f"Task {found.pk} is stored: {summary.schedule(found)}"

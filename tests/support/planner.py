"""Adds many one-off tasks in one process, where a command for each would take too long. See `Site.plan`."""

import json
import sys
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from scheduler import phrases, tasks
from scheduler.models import Task


@transaction.atomic
def plan():
    now = timezone.now().replace(microsecond=0)
    due_times = []
    for fields in json.load(sys.stdin):
        if "at" in fields:
            due = datetime.fromtimestamp(fields.pop("at"), UTC)
        else:
            due = now + timedelta(seconds=fields.pop("seconds") + 1)
        task = Task(**{"title": fields["text"], "action": Task.Action.ASSISTANT} | fields)
        tasks.save(task, phrases.parse(due.isoformat(), zone="UTC", now=now).rule, read_at=now)
        due_times.append(due.timestamp())
    print(json.dumps(due_times))

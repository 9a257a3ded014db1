"""The tasks of a round. These functions run inside the site, through `Site.python`."""

import json
import sys
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from assistant.chat.delivery import destinations
from scheduler import tasks
from scheduler.models import Task
from scheduler.rules import Rule
from scheduler.rules.kinds import Kind, Unit

# Each execution writes a mark of its own and prints it, so a line that no run reports is a repeat.
COMMAND = 'mark=$$-$(date +%s%N); echo $mark >> "{title}"; sleep 0.3; echo $mark'


@transaction.atomic
def add():
    """Prints each task's first due time, by its title."""
    order = json.load(sys.stdin)
    outside = [destinations.add("hook", order["hook"], follows_main=False)]
    now, firsts = timezone.now().replace(microsecond=0), {}
    for title, offset in order["offsets"].items():
        kind = title.split()[0]
        task = Task(title=title, action=Task.Action.ASSISTANT, text=f"[{kind}]", workdir=order["workdir"])
        if kind in ("remind", "deliver"):
            task.action = Task.Action.REMIND
        elif kind == "command":
            task.action, task.text = Task.Action.COMMAND, COMMAND.format(title=title)
        start = now + timedelta(seconds=offset)
        rule = Rule(kind=Kind.INTERVAL, zone="UTC", start=start, every=order["period"], unit=Unit.SECONDS)
        grants = ["write"] if kind == "effect" else []
        tasks.save(task, rule, allow=grants, deliver=outside if kind == "deliver" else [])
        firsts[title] = task.next_run_at.timestamp()
    print(json.dumps(firsts))


def disable():
    """Prints, by title, two times between which each task was switched off."""
    ends = {}
    for task in Task.objects.all():
        before = timezone.now().timestamp()
        tasks.disable(task)
        ends[task.title] = before, timezone.now().timestamp()
    print(json.dumps(ends))

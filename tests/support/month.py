"""Fills the database with a month of made-up but plausible use, for looking at pages and timing them."""

import random
from copy import copy
from datetime import timedelta
from decimal import Decimal
from itertools import cycle

from django.db import connection, transaction
from django.utils import timezone

from assistant.chat import notices
from assistant.models import Call, Conversation, Event, Message, Pause, Run, Step
from scheduler import entries
from scheduler.models import Task

ZONE = "Europe/Berlin"
MONTH = timedelta(days=31)
SUMMARY = (
    "**Three commits since yesterday.** The importer now streams large files.\n\n"
    "- `import.py` reads in chunks\n- The flaky upload test is mended\n- The 2.4 release notes are unfinished"
)
# Title, schedule, action, text, result.
TASKS = [
    ("Pay the rent", "monthly on the 1st at 9:00", "remind", "Transfer the rent.", ""),
    ("Weekly review", "every Friday at 16:00", "remind", "Clear the inbox and plan next week.", ""),
    ("Water the plants", "every Monday and Thursday at 19:00", "remind", "The balcony too.", ""),
    ("Stand-up", "every weekday at 9:15", "remind", "Join the call.", ""),
    (
        "Dependency digest",
        "every Monday at 7:00",
        "assistant",
        "List outdated packages.",
        "Four can be updated.",
    ),
    ("Evening diary", "every day at 21:00", "assistant", "Ask how the day went.", "Noted: a quiet day."),
    ("Disk space", "every 6 hours", "assistant", "Tell me if a disk is over 85%.", "The fullest is at 61%."),
    ("Site is up", "every 30 minutes", "assistant", "Check that the shop answers.", "It answered in 140 ms."),
    ("Check the backups", "every day at 06:30", "assistant", "Is the last backup whole?", "It is: 41 GB."),
    ("Publish the newsletter", "every Tuesday at 20:00", "assistant", "Publish the draft.", "Published."),
    ("Project summary", "every weekday at 8:00", "assistant", "Summarize what changed.", SUMMARY),
]
ERRORS = ["The provider answered 529: overloaded.", "It reached its cap of 40 steps."]
BACKUP_ERROR = "The newest backup is 0 bytes: /mnt/nas/backups is not mounted."


@transaction.atomic
def fill():
    chance, now = random.Random(7), timezone.now()
    made, history = {}, []
    for title, when, action, text, result in TASKS:
        entries.save(task := Task(), {"title": title, "when": when, "tz": ZONE, action: text}, now - MONTH)
        made[title], rule = task, task.rule
        due = rule.next_after(now - MONTH)
        while due < now - timedelta(minutes=2):
            history.append(_run(task, due, result or text, chance))
            due = rule.next_after(due)
    history.sort(key=lambda run: run.due_at)
    backups = made["Check the backups"]
    for run in [run for run in history if run.title == backups.title][-2:]:
        run.status, run.result, run.error = Run.Status.FAILED, "", BACKUP_ERROR
    Task.objects.filter(pk=backups.pk).update(streak=2, announced="failed")
    Run.objects.bulk_create(history)
    entries.save(made["Dependency digest"], {"enabled": False})
    entries.save(made["Project summary"], {"allow": ["write", "web:git.example.org"]})

    summary = next(run for run in reversed(history) if run.result == SUMMARY)
    _transcript(summary)
    notices.post(
        summary.conversation, f"Finished: {summary.title}", SUMMARY, tone=Message.Tone.GOOD, run=summary
    )
    notices.post(backups.scope, f"Failed: {backups.title}", BACKUP_ERROR, tone=Message.Tone.BAD)
    _pause(made["Evening diary"], Pause.Kind.QUESTION, "How did the day go?", choices=["Well", "So-so"])
    _pause(
        made["Publish the newsletter"],
        Pause.Kind.APPROVAL,
        "Run this command?",
        detail="git push origin main",
    )
    return summary


def _run(task, due, result, chance):
    seconds = 0 if task.is_reminder else chance.lognormvariate(2.3, 0.4)
    run = Run(
        conversation=task.scope,
        kind=Run.Kind.REMINDER if task.is_reminder else task.action,
        trigger=Run.Trigger.SCHEDULE,
        title=task.title,
        instruction=task.text,
        zone=ZONE,
        due_at=due,
        started_at=due + timedelta(milliseconds=12),
        finished_at=due + timedelta(seconds=seconds + 0.012),
        active_seconds=seconds,
        input_tokens=int(seconds * chance.uniform(250, 400)),
        output_tokens=int(seconds * 30),
        status=Run.Status.SUCCEEDED,
        result=result,
    )
    if run.uses_model:
        run.cost = Decimal(run.input_tokens * 3 + run.output_tokens * 15) / 1_000_000
    if not task.is_reminder and chance.random() < 0.04:
        run.status, run.result, run.error = Run.Status.FAILED, "", chance.choice(ERRORS)
    return run


def _transcript(run):
    lines = [
        ("status", "Started 12 ms after it was due."),
        ("call", 'run_command {"command": "git log --since=yesterday --oneline"}'),
        ("result", "4be1c0a Stream large files\n91d7f22 Mend the upload test\n0c3aa19 Start the notes"),
        ("call", 'read_file {"path": "CHANGELOG.md"}'),
        ("result", "# 2.4\n\n- TODO"),
        ("reply", SUMMARY),
        ("status", "Succeeded."),
    ]
    Event.objects.bulk_create(
        Event(run=run, seq=seq, kind=kind, text=text, at=run.due_at + timedelta(seconds=seq))
        for seq, (kind, text) in enumerate(lines, 1)
    )


def _pause(task, kind, prompt, **fields):
    now = timezone.now()
    run = _run(task, now - timedelta(minutes=1), "", random.Random(0))
    run.status, run.error, run.finished_at, run.trigger = Run.Status.WAITING, "", None, Run.Trigger.USER
    run.save()
    call = Call.objects.create(step=Step.objects.create(run=run, asked_at=now, response={}), arguments="{}")
    Pause.objects.create(
        run=run, call=call, kind=kind, prompt=prompt, expires_at=now + timedelta(hours=22), **fields
    )


@transaction.atomic
def grow(tasks, runs):
    """Copy what `fill` made until there are this many. Half of the runs belong to the busiest task."""
    models = list(Task.objects.order_by("pk"))
    scopes = Conversation.objects.bulk_create(
        Conversation(kind=Conversation.Kind.SCOPE, title="Copy") for _ in range(tasks - len(models))
    )
    copies = [copy(model) for model, _ in zip(cycle(models), scopes, strict=False)]
    for task, scope in zip(copies, scopes, strict=True):
        task.pk, task.scope, task.title = None, scope, f"{task.title} {scope.pk}"
    Task.objects.bulk_create(copies)
    busiest = Task.objects.filter(title="Site is up").earliest("pk").scope_id
    spread = f"CASE id % 2 WHEN 0 THEN {busiest} ELSE {scopes[0].pk} + id / 2 % {len(scopes)} END"
    changed = {"conversation_id": spread, "trigger": "'user'"}
    columns = [field.column for field in Run._meta.concrete_fields if not field.primary_key]
    names = ", ".join(f'"{name}"' for name in columns)
    values = ", ".join(changed.get(name, f'"{name}"') for name in columns)
    while (lacking := runs - Run.objects.count()) > 0:
        with connection.cursor() as cursor:
            ended = f"SELECT {values} FROM assistant_run WHERE finished_at IS NOT NULL LIMIT {lacking}"
            cursor.execute(f"INSERT INTO assistant_run ({names}) {ended}")


def paths():
    """The pages that read tasks and runs, with filters that match much, little and nothing."""
    busiest = Task.objects.filter(title="Site is up").earliest("pk")
    weekly = Task.objects.filter(title="Weekly review").earliest("pk")
    return [
        "/",
        "/tasks/",
        "/tasks/?q=site&order=next",
        "/tasks/?q=Site+is+up&order=title",
        "/tasks/?state=flagged",
        "/tasks/calendar/",
        "/tasks/calendar/?span=month&q=backups",
        busiest.get_absolute_url(),
        "/runs/",
        "/runs/?status=failures",
        "/runs/?status=open&kind=all",
        "/runs/?kind=chat",
        "/runs/?before=1000",
        f"/runs/?scope={busiest.scope_id}",
        f"/runs/?scope={busiest.scope_id}&status=missed",
        f"/runs/?scope={weekly.scope_id}",
        f"/runs/?scope={weekly.scope_id}&status=succeeded&kind=assistant",
        "/runs/?q=nowhere",
    ]

from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from assistant import receipts, runs
from assistant.chat import turns
from assistant.management import base, terminal
from assistant.management.commands.destination import describe_delivery
from assistant.models import Run
from processes import output
from scheduler.models import Stage, Task

SCREENFUL = 50


def describe(run: Run) -> dict[str, Any]:
    """A chat turn has no task, and neither has a run whose task was deleted."""
    task = getattr(run.conversation, "task", None)
    stages = list(run.stages.all())
    return {
        "id": run.pk,
        "task_id": task.pk if task else None,
        "title": run.title,
        "kind": run.kind,
        "trigger": run.trigger,
        "status": run.status,
        "held_for": run.held_for,
        "due_at": run.due_at,
        "started_at": run.started_at,
        "finished_at": run.finished_at,
        "lateness_seconds": None if run.lateness is None else round(run.lateness.total_seconds(), 3),
        "slots": run.slots,
        "profile": run.profile,
        "model": run.model,
        "input_tokens": run.input_tokens,
        "output_tokens": run.output_tokens,
        "cost": None if run.cost is None else float(run.cost),
        "outcome": run.outcome,
        "exit_code": next((stage.exit_code for stage in stages if stage.role == Stage.Role.COMMAND), None),
        "verified": run.proof == Run.Proof.VERIFIED,
        "assurance": run.assurance,
        "checks": [_check(stage) for stage in stages if stage.is_check],
        "result": run.result,
        "error": run.error,
    }


def _check(stage: Stage) -> dict[str, Any]:
    return {"kind": stage.role, "attempt": stage.attempt, "passed": stage.passed, "evidence": stage.evidence}


def _delivery_line(row: dict[str, Any]) -> str:
    return f"{row['status']} to {row['destination']}: {row['heading']}. {row['error']}".rstrip()


class Command(base.Command):
    help = "Read, cancel and retry runs: each due time of a task, and each chat turn."
    example = "nightdesk run list --task 2 --limit 5"

    def add_arguments(self, parser: ArgumentParser) -> None:
        listing = self.subcommand(self.do_list, self.example)
        listing.add_argument("--task", metavar="ID", type=int)
        listing.add_argument(
            "--limit", metavar="N", type=base.positive, help="default: 50, or all with --json"
        )
        for handler in (self.do_show, self.do_logs, self.do_cancel, self.do_retry):
            self.subcommand(handler).add_argument("pk", metavar="ID", type=int)

    def do_list(self, task: int | None, limit: int | None) -> None:
        """List runs, newest first."""
        rows = _runs().order_by("-pk")
        if task is not None:
            rows = rows.filter(conversation=base.find(Task.objects.all(), task).scope_id)
        limit = limit or (None if self.json else SCREENFUL)
        columns = ["id", "task_id", "title", "status", "assurance", "due_at", "result", "error"]
        self.emit([describe(run) for run in rows[:limit]], columns=columns)

    def do_show(self, pk: int) -> None:
        """Print a run's record."""
        run = base.find(_runs(), pk)
        done = receipts.of(run)
        record = describe(run) | {"receipts": [asdict(receipt) for receipt in done]}
        sent = [describe_delivery(each) for each in run.deliveries.select_related("destination")]
        record["deliveries"] = sent if self.json else "\n".join(map(_delivery_line, sent))
        if not self.json:
            record |= {"verified": None, "checks": "\n".join(each["evidence"] for each in record["checks"])}
            record["receipts"] = "\n".join(f"{each.kind} {each.subject}: {each.status}" for each in done)
        self.emit(record)

    def do_logs(self, pk: int) -> None:
        """Print a run's transcript, and its command's output so far."""
        run = base.find(_runs(), pk)
        events = list(run.events.values("seq", "at", "kind", "text"))
        lines = [
            f"{terminal.shown(event['at'])} [{event['kind']}] " + event["text"].replace("\n", "\n  ")
            for event in events
        ]
        summary = f"Run {run.pk} has no transcript: it is {run.status}. {run.result or run.error}"
        command = run.stages.filter(role=Stage.Role.COMMAND).first()
        printed = output.tail(command.launch if command else None, size=None)
        lines += ["", printed.removesuffix("\n")] if printed else []
        self.emit({**describe(run), "events": events, "output": printed}, "\n".join(lines) or summary.strip())

    def do_cancel(self, pk: int) -> None:
        """End a run that is queued, running or waiting."""
        runs.cancel(run := base.find(_runs(), pk))
        self.emit(describe(run), f"Run {run.pk} is cancelled.")

    def do_retry(self, pk: int) -> None:
        """Make a new run like one that has ended."""
        run = turns.retry(base.find(_runs(), pk))
        self.emit(describe(run), f"The new run is {run.pk}, and it is {run.status}.")
        if run.is_open:
            self.warn_if_unserved()


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("conversation__task").prefetch_related("stages")

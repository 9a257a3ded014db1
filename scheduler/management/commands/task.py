import json
import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.management.base import CommandParser

from assistant import wording
from assistant.agent import context
from assistant.management import base
from assistant.runtime import machines
from scheduler import crontab_import, entries, summary, tasks, transfer, travel
from scheduler.management.commands.run import describe
from scheduler.models import Task

TASKS = Task.objects.all()
COLUMNS = ("id", "title", "action", "description", "state", "next_run_at", "timezone", "streak")
CRONTAB_COLUMNS = ("line", "title", "description", "timezone", "command")
SYSTEM_CRONTABS = (Path("/etc/crontab"), Path("/etc/cron.d"))


def row(source: Task | tasks.Draft) -> dict[str, Any]:
    task = source if isinstance(source, Task) else source.task
    due = task.next_run_at
    return {
        "id": task.pk,
        **entries.of(source, defaults=True),
        "action": task.action,
        "description": task.rule.describe(),
        "timezone": task.zone,
        "state": task.state,
        "next_run_at": due.astimezone(ZoneInfo(task.zone)) if due else None,
        "streak": task.streak,
        "problem": task.problem,
        "origin": task.origin,
    }


def _add_settings(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("--when", metavar="TEXT", help="a phrase, an ISO date-time or a cron expression")
    flag("--remind", metavar="TEXT", help="post this text; no model is called")
    flag("--assistant", metavar="TEXT", help="give the assistant this instruction")
    flag("--command", metavar="TEXT", help="run this shell command; no model is called")
    flag("--tz", metavar="ZONE", help="default: this machine's")
    flag("--profile", metavar="NAME", help="default: the default profile")
    flag("--model", metavar="M", help="default: the profile's")
    flag("--workdir", metavar="DIR", help="default: a private folder; for a command, the present one")
    flag("--machine", metavar="NAME", help="of several; default: any, or this one if it needs a folder")
    flag("--environment", metavar="NAME", help="where a command runs; default: the host")
    flag("--env", action="append", metavar="KEY=VALUE", help="for a command; an edit replaces the list")
    flag("--expect-file", metavar="PATH", help="succeed only if this file is written during the run")
    flag("--check", metavar="COMMAND", help="succeed only if this exits 0 afterwards")
    flag("--expect-url", metavar="URL", help="succeed only if this answers afterwards")
    flag(
        "--gate",
        metavar="COMMAND",
        help="runs first: exit 0 goes on, a silent 1 skips the run, all else fails",
    )
    flag("--allow", action="append", metavar="GRANT", help="may be repeated; an edit replaces the list")
    flag("--conversation", action="append", metavar="ID", help="who is told; may be repeated; default: main")
    flag(
        "--deliver", action="append", metavar="DESTINATION", help="in place of the defaults; may be repeated"
    )
    flag("--notify", metavar="|".join(Task.Notify.values), help="default: report")
    flag("--skip-if-late", metavar="TIME", help="record a due time as missed when it is later than this")
    flag("--pause-expiry", metavar="TIME", help="how long a question waits; default: up to 3 days")
    flag("--max-steps", metavar="N", help="model replies in one run")
    flag("--max-time", "--timeout", metavar="TIME", help="for one run, not counting waiting or sleep")
    flag("--max-tokens", metavar="N", help="for one run")
    flag("--daily-tokens", metavar="N", help="for all its runs in a day")
    flag("--daily-cost", metavar="DOLLARS", help="likewise")
    for name, text in {
        "--shared-context": "each run sees the results of earlier ones",
        "--follows-machine-zone": "move with this machine's time zone",
        "--needs-network": "wait for a network connection",
        "--needs-power": "wait for mains power",
    }.items():
        flag(name, action=BooleanOptionalAction, help=text)


class Command(base.Command):
    help = "Schedule reminders, commands and work for the assistant."
    example = 'nightdesk task add "Stand-up" --when "every weekday at 9:15" --remind "Stand-up in 15 minutes"'

    def add_arguments(self, parser: CommandParser) -> None:
        add = self.subcommand(self.do_add, self.example)
        add.add_argument("title")
        _add_settings(add)
        self.subcommand(self.do_list, "nightdesk task list --json")
        for action in (self.do_show, self.do_enable, self.do_disable, self.do_delete, self.do_run):
            name = action.__name__.removeprefix("do_")
            self.subcommand(action, f"nightdesk task {name} 3").add_argument(
                "pk", metavar="ID", type=base.positive
            )
        edit = self.subcommand(self.do_edit, 'nightdesk task edit 3 --when "every morning"')
        edit.add_argument("pk", metavar="ID", type=base.positive)
        edit.add_argument("--title")
        _add_settings(edit)
        shared = self.subcommand(self.do_context, "nightdesk task context 3 --reset")
        shared.add_argument("pk", metavar="ID", type=base.positive)
        shared.add_argument("--reset", action="store_true", help="forget it")
        self.subcommand(self.do_export, "nightdesk task export > tasks.json")
        load = self.subcommand(self.do_import, "crontab -l | nightdesk task import - --preview")
        load.add_argument("file", help="or - for standard input")
        load.add_argument("--preview", "--dry-run", action="store_true", help="show them, and store nothing")
        load.add_argument("--tz", metavar="ZONE", help="of a crontab's times; default: this machine's")
        load.add_argument(
            "--system",
            action=BooleanOptionalAction,
            help="each job names a user; default: seen from the file",
        )
        zone = self.subcommand(self.do_zone, "nightdesk task zone move")
        zone.add_argument("choice", nargs="?", choices=["move", "keep"], type=str.lower)

    def do_add(self, **entry: Any) -> None:
        """Add a task."""
        # It should do what it would if it were typed here, unless it runs somewhere else.
        if entry["command"] is not None and machines.is_here(machines.choose(entry["machine"] or "")):
            entry["workdir"] = entry["workdir"] or "."
            if not entry["environment"] and "PATH" in os.environ:
                entry["env"] = [f"PATH={os.environ['PATH']}", *(entry["env"] or ())]
        self._save(Task(origin="Added on the command line"), entry)

    def do_edit(self, pk: int, **entry: Any) -> None:
        """Change a task. Its open run is left alone."""
        task = base.find(TASKS, pk)
        if entry["env"] and "PATH" in task.env:  # It was stored unasked, so it is not dropped unasked.
            entry["env"] = [f"PATH={task.env['PATH']}", *entry["env"]]
        self._save(task, entry)

    def do_list(self) -> None:
        """List the tasks."""
        self.emit([self._row(draft) for draft in tasks.drafts_of(TASKS)], columns=COLUMNS)

    def do_show(self, pk: int) -> None:
        """Show a task."""
        self.emit(self._row(base.find(TASKS, pk)))

    def do_enable(self, pk: int) -> None:
        """Let a task run on its schedule again."""
        tasks.enable(task := base.find(TASKS, pk))
        self._report(task, "Enabled")
        self.warn_if_unserved()

    def do_disable(self, pk: int) -> None:
        """Stop a task's schedule. Its open run goes on."""
        tasks.disable(task := base.find(TASKS, pk))
        self._report(task, "Stopped")

    def do_delete(self, pk: int) -> None:
        """Delete a task and cancel its open runs. Its run records stay."""
        last = row(task := base.find(TASKS, pk)) | {"enabled": False, "state": "deleted", "next_run_at": None}
        tasks.delete(task)
        self.emit(last, f"Deleted task {pk}, “{task.title}”.")

    def do_run(self, pk: int) -> None:
        """Run a task once now, even if it is disabled."""
        run = tasks.run_now(base.find(TASKS, pk))
        self.emit(describe(run), f"Run {run.pk}: {run.status}. Follow it with `nightdesk run show {run.pk}`.")
        if run.is_open:
            self.warn_if_unserved()

    def do_context(self, pk: int, reset: bool) -> None:
        """Show, or reset, what a task with shared context remembers."""
        scope = base.find(TASKS, pk).scope
        if reset:
            context.reset(scope)
        shared = context.of(scope)
        texts = [entry.text for entry in shared.entries]
        size = f"{shared.size:,} of {context.CAP:,} bytes" + (
            ", older messages left out" if shared.trimmed else ""
        )
        data = {"bytes": shared.size, "cap": context.CAP, "trimmed": shared.trimmed, "messages": texts}
        self.emit(data, "\n\n".join([*texts, f"({size}.)"]))

    def do_export(self) -> None:
        """Print every task as JSON. It holds no secret."""
        self.stdout.write(json.dumps(transfer.export(), indent=2))

    def do_import(self, file: str, preview: bool, tz: str | None, system: bool | None) -> None:
        """Add the tasks in a JSON file (all or none), or a crontab's jobs (disabled)."""
        try:
            with sys.stdin.buffer if file == "-" else Path(file).open("rb") as source:
                data = source.read(transfer.LARGEST_FILE + 1)
        except OSError as error:
            raise ValidationError(f"{file} cannot be read: {error.strerror}.") from error
        if system is None and any(map(Path(file).absolute().is_relative_to, SYSTEM_CRONTABS)):
            system = True
        if (text := crontab_import.text_of(data)) is not None:
            rows, said = self._import_crontab(text, system, tz or "", preview)
        elif tz or system is not None:
            raise ValidationError("--tz and --system are for crontabs, and this file is JSON.")
        else:
            rows, said = [self._row(draft) for draft in transfer.load(data, preview=preview)], []
        columns = COLUMNS[1:] if text is None else CRONTAB_COLUMNS
        if preview:
            self.emit([each | {"id": None} for each in rows], columns=columns)
            self.note("\n".join([*said, "This was a preview, and nothing was stored."]))
            return
        self.emit(rows, columns=("id", *columns))
        if text is None:
            self.warn_if_unserved()
        else:
            said.append(f"Imported {wording.counted(len(rows), 'task')}. {crontab_import.NEXT_STEP}")
            self.note("\n".join(said))

    def do_zone(self, choice: str | None) -> None:
        """After a change of time zone, list the tasks it concerns, or move or keep them."""
        rows = []
        for seen in travel.undecided():
            change = {"from": seen.previous, "to": seen.zone}
            rows += [{"id": task.pk, "title": task.title, **change} for task in travel.concerned(seen)]
            if choice:
                travel.decide(seen, move=choice == "move")
        done = {"move": "Moved", "keep": "Kept"}.get(choice or "")
        self.emit(rows, f"{done} {wording.counted(len(rows), 'task')}." if done else "")

    def _row(self, source: Task | tasks.Draft) -> dict[str, Any]:
        """For a person, the next run is in the task's own zone, like its schedule."""
        data = row(source)
        if not self.json:
            due = data["next_run_at"]
            data["next_run_at"] = due and wording.moment(due, data["timezone"])
            data["env"] = [f"{name}={value}" for name, value in data["env"].items()]
        return data

    def _import_crontab(
        self, text: str, system: bool | None, zone: str, preview: bool
    ) -> tuple[list[dict[str, Any]], list[str]]:
        report = crontab_import.load(text, system=system, zone=zone, preview=preview)
        if not report.taken:
            cause = "Nothing was imported: this is no JSON array of tasks, and has no crontab job to take."
            raise ValidationError("\n".join([cause, *report.sentences()[: transfer.MOST_FAULTS]]))
        rows = [self._row(tasks.Draft(task)) | {"line": line.number} for line, task in report.taken]
        return rows, report.sentences()

    def _save(self, task: Task, entry: dict[str, Any]) -> None:
        if (entry["workdir"] or "").strip() and not entry["workdir"].strip().startswith("~"):
            entry["workdir"] = str(Path(entry["workdir"].strip()).absolute())
        verb = "Changed" if task.pk else "Added"
        assumed = entries.save(task, entry)
        self._report(task, verb, (*assumed, summary.place(task)) if task.is_command else assumed)
        if task.problem:
            self.note(task.problem)
        if task.enabled:
            self.warn_if_unserved()

    def _report(self, task: Task, verb: str, assumed: tuple[str, ...] = ()) -> None:
        text = "\n".join([f"{verb} task {task.pk}, “{task.title}”.", summary.schedule(task), *assumed])
        self.emit(row(task) | {"assumed": assumed}, text)

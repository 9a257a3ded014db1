"""The assistant's tools for commands."""

import os
import re
import shutil
from datetime import timedelta
from itertools import count
from typing import Any, Literal

from django.db.models import QuerySet
from django.utils import timezone
from pydantic import Field, PrivateAttr, field_validator

from assistant import vault
from assistant.agent import workdir
from assistant.agent.tool import Job, Tool, ToolError, approval
from assistant.management import terminal
from assistant.models import Call, Pause
from processes import background, command_grants, environments, git, launches, output, sandbox
from processes.models import Command, Environment, Launch
from processes.polling import off_loop, until

SHELL = shutil.which("bash", path=os.defpath) or "/bin/sh"
# Of the output, in characters. Errors come last, so the end gets more.
HEAD, TAIL = 4_000, 8_000
# How long a background command is watched before the model is told how it stands.
START_SECONDS = 15.0
# A mistyped command has failed by then.
FIRST_MOMENT = timedelta(seconds=0.5)
USUAL_SECONDS = 600
ALLOWS = {
    "write": "change files there",
    "network": "use all of the network, this machine included",
    "background": "go on in the background",
}


def _printed(launch: Launch | None) -> str:
    text = output.tail(launch, size=None).strip("\n")
    if len(text) > HEAD + TAIL:
        cut = f"[{len(text) - HEAD - TAIL:,} characters are cut here. Filter the output to see them.]"
        return f"{text[:HEAD]}\n{cut}\n{text[-TAIL:]}"
    return text or "[No output.]"


def _started_in(job: Job) -> QuerySet[Command]:
    return Command.objects.filter(conversation=job.run.conversation_id)


def _own(job: Job) -> list[Command]:
    return [background.observe(command, survey=True) for command in _started_in(job)]


def _standing(command: Command) -> str:
    facts = [command.status]
    if command.pid:
        facts.append(f"pid {command.pid}")
        facts += [
            f"{'' if port in command.seen_ports else 'not '}listening on port {port}"
            for port in command.ports
        ]
    return f"{command.name}: {', '.join(facts)}. {command.detail}".strip() + f" Output: {command.log_path}"


class RunCommand(Tool):
    """Run a shell command in the working directory: read-only and offline unless you ask."""

    name = "run_command"
    uses_disk = True
    command: str = Field(max_length=30_000)
    write: bool | None = None
    network: bool | None = None
    secrets: list[str] | None = Field(None, description="Names, set as variables")
    background: bool | None = Field(None, description="For a server or watcher")
    port: int | None = Field(None, description="That it will listen on")
    timeout: int | None = Field(None, description=f"Seconds; default {USUAL_SECONDS}")
    _on_host: bool = PrivateAttr(False)
    _launch: Launch = PrivateAttr()
    _started: Command = PrivateAttr()

    @field_validator("command")
    @classmethod
    def _showable(cls, command: str) -> str:
        command = command.replace("\r\n", "\n").strip()
        # An approval has to show exactly what would run.
        if not command or terminal.harmless(command) != command:
            raise ValueError("it must be text that is not empty and has no control characters")
        return command

    @property
    def has_side_effects(self) -> bool:  # type: ignore[override]
        return self._on_host or any(self._abilities().values())

    @property
    def writes_unnamed_files(self) -> bool:
        return not self.background and (self._on_host or bool(self.write))

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.COMMAND, self.command + " (in the background)" * bool(self.background)

    def _abilities(self) -> dict[str, bool]:
        # Nothing could reach a port inside a sandbox that has no network.
        network = self.network or (self.background and self.port)
        return {"write": bool(self.write), "network": bool(network), "background": bool(self.background)}

    def secret_names(self) -> list[str]:
        return list(dict.fromkeys(map(vault.clean_name, self.secrets or ())))

    def needs(self, job: Job) -> Pause | None:
        if not 0 <= (self.port or 0) < 2**16 or (self.timeout or 0) < 0:
            raise ToolError("A port is from 1 to 65535, and a timeout is above zero.")
        self._on_host = "host" in job.grants or not sandbox.works()
        asked = [name for name, wanted in self._abilities().items() if wanted]
        secrets = self.secret_names()
        wanted = [*(["host"] if self._on_host else []), *asked, *(f"secret:{name}" for name in secrets)]
        if not (lacking := command_grants.lacking(job.grants, self.command, wanted)):
            return None
        allows = [*(ALLOWS[name] for name in asked), *(f"read the secret {name}" for name in secrets)]
        prompt = f"Run this command in {workdir.root(job.run)}?"
        if allows:
            prompt += f" It may {'; '.join(allows)}."
        if self._on_host:
            prompt += " It has no sandbox, so this is full trust: it can do anything that you can."
        head = git.head(workdir.root(job.run))
        note = f"The repository is at {head}." if head else ""
        if job.call and job.call.pauses.filter(status=Pause.Status.APPROVED).exists():
            note += " Something has changed since you approved it, so it has not run."
        always = [command_grants.for_command(self.command, lacking)]
        return approval(prompt, self.command, always=always, state=head, note=note.strip())

    def apply(self, job: Job) -> None:
        run, may = job.run, self._abilities()
        environment = environments.for_run(run, write=may["write"], network=may["network"])
        if self._on_host:
            environment = Environment(kind=Environment.Kind.HOST)
        argv = [SHELL, "-c", self.command]
        setting: dict[str, Any] = {
            "workdir": str(workdir.root(run)),
            "env": environments.ssh_agent(job.grants, environment),
            "secrets": self.secret_names(),
            "environment": environment,
            "run": run,
        }
        # Neither is spawned until the intent is committed.
        if self.background:
            self._started = background.start(
                self._free_name(job, argv), argv, port=self.port or None, **setting
            )
        else:
            seconds = min(self.timeout or USUAL_SECONDS, run.max_seconds + 1)
            self._launch = launches.start(argv, timeout=seconds, dies_with_parent=True, **setting)

    def _free_name(self, job: Job, argv: list[str]) -> str:
        """A start replaces an ended command of its name, so only this very command's name is used again."""
        if ended := next((each for each in _own(job) if each.argv == argv and not each.is_active), None):
            return ended.name
        program = re.match("[a-z]{1,30}", self.command.split()[0].rpartition("/")[2].lower())
        taken = {name.lower() for name in Command.objects.values_list("name", flat=True)}
        names = (f"{program[0] if program else 'command'}-{number}" for number in count(1))
        return next(name for name in names if name not in taken)

    async def perform(self, job: Job) -> str:
        if self.background:
            await until(self._has_settled, START_SECONDS)
            return await off_loop(self._start_report)
        await until(lambda: not launches.observe(self._launch).is_open)
        return await off_loop(self._result)

    def _has_settled(self) -> bool:
        command = background.observe(self._started, survey=True)
        began = command.launch and command.launch.started_at
        if command.status == Command.Status.RUNNING and began and not self.port:
            return timezone.now() - began > FIRST_MOMENT
        return command.status not in (Command.Status.QUEUED, Command.Status.STARTING)

    def _start_report(self) -> str:
        report = f"{_standing(self._started)}\n{_printed(self._started.launch)}"
        if self._started.status in (Command.Status.FAILED, Command.Status.LOST):
            raise ToolError(report)
        return report

    def _result(self) -> str:
        launch, text = self._launch, _printed(self._launch)
        launch.delete()  # The transcript is its record.
        if launch.status == Launch.Status.SUCCEEDED:
            return f"Exit status 0.\n{text}"
        withheld = [name for name in ("write", "network") if not self._abilities()[name]]
        if withheld and launch.exit_code and not (self._on_host or launch.timed_out):
            text += f"\n[It ran without {' or '.join(withheld)}.]"
        if advice := git.advice(text):
            text += f"\n[{advice}]"
        raise ToolError(f"{launch.error or 'It was stopped.'}\n{text}")


class ManageCommand(Tool):
    """Check or stop a background command that you started. With no command, list them."""

    name = "manage_command"
    action: Literal["status", "logs", "stop"]
    command: str = Field("", description="Its name")

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        # One that was started on an approval alone must be stoppable too.
        return "background" in job.grants or _started_in(job).exists()

    def receipt(self) -> tuple[str, str]:
        return (Call.Deed.COMMAND, f"Stop {self.command}") if self.action == "stop" else super().receipt()

    async def perform(self, job: Job) -> str:
        own = await off_loop(lambda: _own(job))
        if self.action == "status" and not self.command:
            lines = await off_loop(lambda: "\n".join(map(_standing, own)))
            return lines or "You have started no background command."
        command = next((each for each in own if each.name.lower() == self.command.strip().lower()), None)
        if not command:
            names = ", ".join(each.name for each in own) or "none"
            raise ToolError(f"You started no background command named “{self.command}”. Yours: {names}.")
        if self.action == "logs":
            return await off_loop(lambda: _printed(command.launch))
        if self.action == "stop" and command.is_active:
            # No intent, since a second stop does nothing.
            await off_loop(lambda: background.stop(command))
            await until(lambda: not background.observe(command).is_active, command.grace + START_SECONDS)
            if command.status != Command.Status.STOPPED:
                raise ToolError(await off_loop(lambda: _standing(command)))
        return await off_loop(lambda: _standing(command))

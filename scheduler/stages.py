"""Starts each thing that a run executes under a keeper, and records how it ended.

A stage is stored with its launch, and a launch happens at most once, so no crash repeats one.
"""

import re
import sys
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from assistant import runs, vault
from assistant.agent import grants, workdir
from assistant.errors import Failed, sentences
from assistant.models import Event, Run
from processes import environment_changes, environments, launches, output
from processes.models import Launch
from scheduler.models import Stage

Role = Stage.Role

# For a gate or a check. The task's own cap holds if it is lower.
MOST_SECONDS = 600
EVIDENCE_BYTES = 2000
# For each task. Older runs keep the end of their output in their records.
OUTPUTS_KEPT = 50
URL_PROBE = str(Path(__file__).with_name("url_probe.py"))


def start(run: Run, role: Role, attempt: int = 1) -> Stage:
    """The caller has locked the run. A stage that cannot start comes back as not passed."""
    stage = Stage(run=run, role=role, attempt=attempt)
    seconds = run.max_seconds if role == Role.COMMAND else min(run.max_seconds, MOST_SECONDS)
    try:
        stage.launch = launches.start(timeout=seconds, run=run, **_launch_of(run, role))
    except (Failed, ValidationError, OSError) as error:
        why = sentences(error) if isinstance(error, ValidationError) else error
        settle(stage, False, f"{_name(stage)} could not start. {why}")
    else:
        stage.save()
        _drop_old_output(run)
    return stage


def _launch_of(run: Run, role: Role) -> dict[str, Any]:
    plan = run.plan
    if role == Role.URL:
        # On the host, since only the user can set the address, and no code of the run's is executed.
        return {
            "argv": [sys.executable, "-I", "-S", "-X", "utf8", URL_PROBE, plan.expect_url],
            "workdir": "/",
        }
    workdir.require(run)
    line = {Role.GATE: plan.gate, Role.COMMAND: run.instruction, Role.CHECK: plan.check_command}[role]
    held = grants.held_by(run.conversation)
    secrets = sorted(name.removeprefix("secret:") for name in held if name.startswith("secret:"))
    if run.kind == Run.Kind.COMMAND:
        environment = environment_changes.named(plan.environment) if plan.environment else None
    else:
        # The run may have edited what this executes, so it gets no more than the run has unasked.
        environment = environments.for_run(run, write="write" in held, network="network" in held)
        # The run asks for a missing one later. A gate that lacked one it names could pass for a quiet day.
        secrets = [name for name in secrets if vault.find(name) or re.search(rf"\${{?{name}\b", line)]
    return {
        "argv": [plan.env.get("SHELL") or "/bin/sh", "-c", line],
        "workdir": str(workdir.root(run)),
        "env": plan.env | environments.ssh_agent(held, environment),
        "secrets": secrets,
        "environment": environment,
    }


def _drop_old_output(run: Run) -> None:
    own = Launch.objects.filter(stage__run__conversation=run.conversation_id).order_by("-pk")
    for launch in own[OUTPUTS_KEPT:]:
        if not launch.is_open:
            launch.delete()


def record_end(stage: Stage, launch: Launch) -> None:
    passed, stage.exit_code = launch.status == Launch.Status.SUCCEEDED, launch.exit_code
    printed = output.tail(launch, EVIDENCE_BYTES).strip("\n")
    if stage.role == Role.URL and printed and launch.exit_code in (0, 1):
        settle(stage, passed, printed)
        return
    ending = "It exited with status 0." if passed else launch.error or "It was stopped."
    if launch.exit_code and (withheld := _withheld(launch)):
        ending += f" It ran without the {' or '.join(withheld)} grant."
    if stage.role == Role.COMMAND:
        settle(stage, passed, ending)
    elif stage.role == Role.GATE:
        settle(stage, passed, f"{_name(stage)} ended. {ending}\n{printed}")
    else:
        settle(stage, passed, f"{_name(stage)} {'passed' if passed else 'failed'}. {ending}\n{printed}")


def _withheld(launch: Launch) -> list[str]:
    fields = launch.environment_fields
    had = {"write": fields["folders"], "network": fields["network"]} if launch.has_own_sandbox else {}
    return [name for name, given in had.items() if not given]


def settle(stage: Stage, passed: bool, evidence: str) -> None:
    stage.passed, stage.evidence = passed, vault.redact(evidence).strip()
    stage.save()
    if stage.is_check:  # The others speak through the run's own status.
        runs.log(stage.run, Event.Kind.STATUS if passed else Event.Kind.PROBLEM, stage.evidence)


def _name(stage: Stage) -> str:
    plan = stage.run.plan
    names: dict[str, str] = {
        Role.GATE: "The gate command",
        Role.CHECK: f"The check “{' '.join(plan.check_command.split())[:200]}”",
        Role.URL: f"The check of {plan.expect_url}",
    }
    return names.get(stage.role, "It")


def on_deleted(instance: Stage, **_: object) -> None:
    """Pruning a run takes its output files along."""
    for launch in Launch.objects.filter(pk=instance.launch_id or 0):
        launch.delete()

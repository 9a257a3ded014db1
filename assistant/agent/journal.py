"""The database side of a running run.

Each method is one transaction, made only while the lease holds. It records what just happened and works
out the next move from the rows alone, so a run that is picked up after a crash takes the same path.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max, Prefetch
from pydantic_ai import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters

from assistant import costs, pauses, plugins, profiles, runs, todos, vault, wording
from assistant.agent import caps, context, gate, grants, pricing, prompt, providers, workdir
from assistant.agent.dialogue import ReportOutcome
from assistant.agent.tool import Job, Tool, ToolError
from assistant.errors import Failed, Unconfirmed, sentences
from assistant.models import Call, Event, Pause, Profile, Run, Step

LONGEST_RESULT = 24_000
MOST_CALLS = 50  # in one reply
# What a call may raise without ending its run. The model is told, and can try another way.
CALL_ERRORS = (ToolError, OSError, ValidationError, Failed)

_CALLS: Any = Prefetch("calls", to_attr="made")


class LeaseLost(Exception):
    """The run was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Ask:
    profile: Profile
    endpoint: providers.Endpoint
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    step: Step  # unsaved, until the reply is there


@dataclass(frozen=True)
class Perform:
    call: Call
    tool: Tool
    job: Job
    began: float = field(default_factory=time.time)


class Linger:
    """Look again shortly: the run's checks are under way, or it cannot be set up and is not yet due."""


# None means that the run has ended or is waiting.
Move = Ask | Perform | Linger | None


def failure(error: Exception) -> gate.Settled:
    text = sentences(error) if isinstance(error, ValidationError) else str(error)
    if isinstance(error, PermissionError) and not error.errno:  # Ours, and not the system's.
        return gate.Settled(Call.State.REFUSED, text)
    return gate.Settled(Call.State.UNCONFIRMED if isinstance(error, Unconfirmed) else Call.State.FAILED, text)


class Journal:
    def __init__(self, run: Run) -> None:
        self.run = run
        # The monotonic clock stands still while the machine sleeps.
        self.origin = time.monotonic() - run.active_seconds

    @property
    def seconds_left(self) -> float:
        return self.run.max_seconds - (time.monotonic() - self.origin)

    @contextmanager
    def _lease(self, **fields: Any) -> Iterator[None]:
        with transaction.atomic():
            self._write(**fields)
            if self.run.kind == Run.Kind.CHAT:  # Deleting its conversation moves it to the main one.
                self.run.refresh_from_db(fields=["conversation"])
            yield

    def _write(self, **fields: Any) -> None:
        active = time.monotonic() - self.origin
        if not runs.change(self.run, Run.Status.RUNNING, same_lease=True, active_seconds=active, **fields):
            raise LeaseLost

    def resume(self) -> Move:
        with self._lease():
            return self.next_move()

    def draft(self, text: str) -> None:
        self._write(draft=vault.redactor().unfinished(text))

    def note(self, problem: str) -> None:
        with self._lease(draft=""):
            runs.log(self.run, Event.Kind.PROBLEM, problem)

    def fail(self, error: str, rejected: Profile | None = None) -> None:
        with self._lease():
            runs.end(self.run, Run.Status.FAILED, error=error)
            if rejected:
                profiles.note_problem(rejected, error)

    def hand_back(self) -> None:
        with self._lease():
            runs.requeue(self.run, "It was interrupted, and goes on from the last checkpoint.")

    def replied(self, ask: Ask, response: ModelResponse) -> Move:
        run, usage = self.run, response.usage
        sent, received = run.input_tokens + usage.input_tokens, run.output_tokens + usage.output_tokens
        cost = pricing.cost_of(response, ask.endpoint)
        so_far = run.cost if run.input_tokens or run.output_tokens else 0
        total = None if cost is None or so_far is None else so_far + cost
        with self._lease(input_tokens=sent, output_tokens=received, cost=total, draft="", crashes=0):
            redact, step = vault.redactor(), ask.step
            step.response = prompt.stored(response, redact)
            step.save()
            costs.record(run, usage.input_tokens, usage.output_tokens, cost)
            if text := (response.text or "").strip():
                runs.log(run, Event.Kind.REPLY, text)
            if ask.profile.problem:
                profiles.note_problem(ask.profile, "")
            try:
                providers.require_whole(response)
                if len(response.tool_calls) > MOST_CALLS:
                    raise Failed(f"The model made more than {MOST_CALLS} tool calls in one reply.")
            except Failed as error:
                return self._end(Run.Status.FAILED, error=str(error))
            if not response.tool_calls:
                self._claim_success(step, result=text)
                return self.next_move() if run.is_open else None
            for part in response.tool_calls:
                name, arguments = redact(part.tool_name), redact(part.args_as_json_str())
                step.calls.create(call_id=part.tool_call_id, tool=name, arguments=arguments)
                runs.log(run, Event.Kind.CALL, f"{name} {arguments}")
            return self.next_move()

    def performed(self, call: Call, outcome: gate.Settled) -> Move:
        with self._lease(crashes=0):
            self._settle(call, outcome, attempted=True)
            return self.next_move()

    def next_move(self) -> Move:
        """The caller's transaction holds the lease."""
        run = self.run
        job = Job(run, grants.held_by(run.conversation), vault.redactor())
        steps = list(run.steps.prefetch_related(_CALLS))
        try:
            workdir.require(run)
            move: Move = None
            if steps and not steps[-1].claim:
                move = self._work_through(steps[-1].made, job)
            if steps and steps[-1].claim and not steps[-1].objection:
                move = self._inspect(steps)
            return move if move or run.status != Run.Status.RUNNING else self._ask(job, steps)
        except Failed as error:
            return Linger() if runs.is_early(run) else self._end(Run.Status.FAILED, error=str(error))
        except gate.Stopped:
            return self._end(Run.Status.CANCELLED, error="You stopped it after an interrupted call.")

    def _end(self, status: Run.Status, **fields: str) -> Move:
        runs.end(self.run, status, **fields)
        return None

    def _claim_success(self, step: Step, **fields: str) -> None:
        if self.run.proof == Run.Proof.REQUIRED:
            step.claim = {name: vault.redact(text) for name, text in fields.items()}
            step.save(update_fields=["claim"])
        else:
            self._end(Run.Status.SUCCEEDED, **fields)

    def _inspect(self, steps: list[Step]) -> Move:
        """End the run on its checks, or object to its first claim so that the model can mend the work."""
        step, claims = steps[-1], sum(1 for each in steps if each.claim)
        assert step.claim
        findings = [inspect(self.run, claims) for inspect in plugins.inspectors]
        if None in findings:
            return Linger()
        if not (amiss := "\n".join(filter(None, findings))):
            self._write(proof=Run.Proof.VERIFIED)
            return self._end(Run.Status.SUCCEEDED, **step.claim)
        if claims > 1 or len(steps) >= self.run.max_steps:
            self._write(proof=Run.Proof.REFUTED)
            return self._end(Run.Status.FAILED, error=amiss)
        step.objection = prompt.OBJECTION.format(amiss)
        step.save(update_fields=["objection"])
        for call in step.made:
            if call.tool == ReportOutcome.name:
                call.state, call.result = Call.State.FAILED, "Not accepted."
                call.save(update_fields=["state", "result"])
        runs.log(self.run, Event.Kind.STATUS, "The assistant is told, and has one chance to mend it.")
        return None

    def _ask(self, job: Job, steps: list[Step]) -> Ask:
        run = self.run
        caps.require_room(run, len(steps))
        profile = profiles.named(run.profile)
        endpoint = providers.Endpoint.of(profile, run.model)
        first = run.context_until is None
        if first:
            newest = run.conversation.messages.aggregate(pk=Max("pk"))["pk"] if run.shared_context else 0
            self._write(context_until=newest or 0, profile=profile.name, model=endpoint.model)
        past = context.before(run)
        if first and past.trimmed:
            kept = wording.counted(len(past.entries), "message")
            runs.log(
                run, Event.Kind.STATUS, f"The context is full, so the model sees only its newest {kept}."
            )
        todo = todos.TodoList.of(run).as_text() if steps or run.shared_context else ""
        step = Step(run=run, asked_at=runs.not_before_due(run), todo=todo)
        return Ask(profile, endpoint, prompt.messages(job, past, steps, step), prompt.parameters(job), step)

    def _work_through(self, calls: list[Call], job: Job) -> Perform | None:
        """Make calls in order. After one that pauses, the rest only raise their own pauses."""
        paused = False
        # A verdict goes last, so that it cannot cut off the calls beside it.
        for call in sorted(calls, key=lambda call: call.tool == ReportOutcome.name):
            if call.is_settled:
                continue
            try:
                verdict = gate.review(call, job)
                if isinstance(verdict, Pause):
                    pauses.open_for(self.run, call, verdict)
                    paused = True
                elif paused:
                    continue
                elif isinstance(verdict, gate.Settled):
                    self._settle(call, verdict)
                elif move := self._make(call, verdict, calls):
                    return move
            except gate.Elsewhere:
                if not paused:
                    moving = f"Its files are on the machine {self.run.machine}, so it goes on there."
                    runs.log(self.run, Event.Kind.STATUS, moving)
                    runs.requeue(self.run)
                    return None
            except CALL_ERRORS as error:
                if not paused:  # Otherwise an earlier call may yet mend it.
                    self._settle(call, failure(error))
            if not self.run.is_open or call.step.claim:
                return None
        if paused:
            runs.wait(self.run)
        return None

    def _make(self, call: Call, cleared: gate.Cleared, calls: list[Call]) -> Perform | None:
        tool = cleared.tool
        with transaction.atomic():
            result = tool.apply(cleared.job)
        if result is None:
            if tool.has_side_effects:
                call.state, call.attempts = Call.State.INTENDED, call.attempts + 1
                call.save(update_fields=["state", "attempts"])
            return Perform(call, tool, cleared.job)
        if isinstance(tool, ReportOutcome):
            self._conclude(call, tool, calls)
        else:
            self._settle(call, gate.Settled(Call.State.DONE, result))
        return None

    def _conclude(self, call: Call, report: ReportOutcome, calls: list[Call]) -> None:
        failed = report.status == "failed"
        if not failed and any(each.is_settled and each.state != Call.State.DONE for each in calls):
            raise ToolError("Another call in this reply did not succeed. Read its result, then report again.")
        call.state = Call.State.DONE
        call.save(update_fields=["state"])
        summary = report.summary.strip()
        if failed:
            self._end(
                Run.Status.FAILED, error=summary or "The assistant gave no reason.", outcome=report.status
            )
        else:
            self._claim_success(call.step, result=summary or "Nothing to report.", outcome=report.status)

    def _settle(self, call: Call, outcome: gate.Settled, *, attempted: bool = False) -> None:
        interrupted = call.attempts > (1 if attempted else 0)
        if interrupted and outcome.state not in (Call.State.DONE, Call.State.UNCONFIRMED):
            said = f"The interrupted try may have happened. As for the new one: {outcome.result}"
            outcome = replace(outcome, state=Call.State.UNCONFIRMED, result=said)
        text = vault.redact(outcome.result)
        if len(text) > LONGEST_RESULT:
            cut = f"[Cut at {LONGEST_RESULT:,} of {len(text):,} characters. Ask for a smaller part.]"
            text = f"{text[:LONGEST_RESULT]}\n{cut}"
        call.state, call.result, call.files = outcome.state, text, list(map(vault.redact, outcome.files))
        call.save(update_fields=["state", "result", "files"])
        done = outcome.state == Call.State.DONE
        runs.log(self.run, Event.Kind.RESULT if done else Event.Kind.PROBLEM, f"{call.tool}: {text}")

"""Drives one claimed run: asks the model and performs calls, as its journal directs."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import ParamSpec, Protocol, TypeVar

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone
from pydantic_ai import ModelResponse
from pydantic_ai.models import StreamedResponse

from assistant import wording
from assistant.agent import gate, providers, workdir
from assistant.agent.journal import CALL_ERRORS, Ask, Journal, LeaseLost, Linger, Move, Perform, failure
from assistant.errors import Failed
from assistant.models import Call, Run
from assistant.models.runs import LEAD

logger = logging.getLogger(__name__)
P = ParamSpec("P")
T = TypeVar("T")

# How often a reply that is still arriving is written for the pages. Someone is watching a chat.
DRAFT_SECONDS = {Run.Kind.CHAT: 0.08, Run.Kind.ASSISTANT: 0.4}
# Between looks at a run's checks. It grows from the first to the second.
LINGER_SECONDS = 0.05, 2.0
LONGEST_REPLY = 1_000_000
MOST_FILES_LISTED = 100


class Database(Protocol):
    """Calls a function on the thread that owns the database connection."""

    def __call__(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]: ...


def _within_limit(response: ModelResponse) -> ModelResponse:
    pieces = [response.text, response.thinking, *(str(call.args) for call in response.tool_calls)]
    if sum(len(piece or "") for piece in pieces) > LONGEST_REPLY:
        raise Failed(f"The model's reply passed {LONGEST_REPLY:,} characters without ending.")
    return response


class Loop:
    def __init__(self, journal: Journal, db: Database) -> None:
        self.journal, self.db = journal, db
        self.retries = 0
        self.lingered = 0.0
        self.in_call = False
        self.stopping = False

    async def drive(self, move: Move) -> None:
        """If this returns with the run still ours, the runner hands it back."""
        run = self.journal.run
        with suppress(LeaseLost):
            try:
                async with asyncio.timeout(self.journal.seconds_left):
                    while move and not (self.stopping and isinstance(move, Ask | Linger)):
                        move = await self._make(move)
            except TimeoutError:
                cap = wording.duration(timedelta(seconds=run.max_seconds))
                await self.db(self.journal.fail, f"It timed out at its cap of {cap}.")
            except Failed as error:
                await self.db(self.journal.fail, str(error))
            except (LeaseLost, DatabaseError):
                raise
            except Exception as error:  # One run's fault must not take down the others.
                logger.exception("Run %s failed unexpectedly.", run.pk)
                await self.db(self.journal.fail, f"Unexpected error: {type(error).__name__}: {error}")

    async def _make(self, move: Ask | Perform | Linger) -> Move:
        if isinstance(move, Linger):
            return await self._linger()
        return await (self._ask(move) if isinstance(move, Ask) else self._perform(move))

    async def _linger(self) -> Move:
        self.in_call = False
        shortest, longest = LINGER_SECONDS
        await asyncio.sleep(seconds := min(shortest + self.lingered / 10, longest))
        self.lingered += seconds
        return await self.db(self.journal.resume)

    async def _perform(self, move: Perform) -> Move:
        self.in_call = True
        try:
            outcome = gate.Settled(Call.State.DONE, await move.tool.perform(move.job))
        except CALL_ERRORS as error:
            outcome = failure(error)
        if move.tool.writes_unnamed_files:
            changed = islice(workdir.changed_since(self.journal.run, move.began), MOST_FILES_LISTED)
            outcome = replace(outcome, files=await asyncio.to_thread(lambda: tuple(changed)))
        return await self.db(self.journal.performed, move.call, outcome)

    async def _ask(self, ask: Ask) -> Move:
        self.in_call = False
        providers.send_at.set(
            time.monotonic() + min(ask.step.asked_at - timezone.now(), LEAD).total_seconds()
        )
        try:
            response = await self._stream(ask)
        except Exception as error:
            await providers.until_due()  # It may have failed while the request was being built.
            if not isinstance(error, providers.ERRORS):
                raise
            return await self._retry_or_fail(ask, error)
        self.retries = 0
        self.in_call = True  # The checkpoint may commit an intent, which must then be followed through.
        return await self.db(self.journal.replied, ask, response)

    async def _stream(self, ask: Ask) -> ModelResponse:
        async with providers.streaming(ask.endpoint, ask.messages, ask.parameters) as stream:
            try:
                async with asyncio.TaskGroup() as group:
                    showing = group.create_task(self._show(stream))
                    async for _ in stream:
                        pass
                    showing.cancel()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
            return _within_limit(stream.get())

    async def _show(self, stream: StreamedResponse) -> None:
        shown = ""
        while True:
            await asyncio.sleep(DRAFT_SECONDS[Run.Kind(self.journal.run.kind)])
            response = _within_limit(stream.get())
            if (text := response.text or "") != shown:
                await self.db(self.journal.draft, shown := text)

    async def _retry_or_fail(self, ask: Ask, error: Exception) -> Move:
        problem = providers.explain(error, ask.endpoint)
        waits = settings.MODEL_RETRY_SECONDS
        if isinstance(error, providers.PASSING) and self.retries < len(waits):
            # With jitter, so that a burst of runs does not come back all at once.
            wait = max(error.retry_after or 0, waits[self.retries] * random.uniform(1, 1.25))
            words = wording.duration(timedelta(seconds=min(wait, 1e9)))
            if wait < self.journal.seconds_left:
                self.retries += 1
                await self.db(self.journal.note, f"{problem} Trying again in {words}.")
                await asyncio.sleep(wait)
                return await self.db(self.journal.resume)
            problem += f" Waiting {words} to try again would pass the run's time cap."
        elif self.retries:
            problem += f" Tried {self.retries + 1} times."
        await self.db(self.journal.fail, problem, ask.profile if providers.rejects_profile(error) else None)
        return None

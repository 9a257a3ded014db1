"""The assistant's worker: one event loop for all runs in flight, and one thread for the database."""

import asyncio
import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError, connection, connections, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from assistant import runs
from assistant.agent import providers
from assistant.agent.journal import Journal, LeaseLost, Move
from assistant.agent.loop import Loop, P, T
from assistant.agent.tool import catalogue
from assistant.errors import Failed
from assistant.models import Profile, Run
from assistant.runtime import heartbeats, machines, right_of_way, wakeups

logger = logging.getLogger(__name__)

MOST_IN_FLIGHT = 200
# Claims per transaction. Few, so that the first requests of a burst leave early and the clock can write.
BATCH = 8
# A run that has lost this many workers in a row may be what kills them.
SUSPECT_CRASHES = 2
CLAIM_LOCK = 0x636C6169  # Any number that every Nightdesk agrees on.


def work(listener: wakeups.Listener) -> None:
    # After each query the database thread waits this long for a busy event loop, with the write lock held.
    sys.setswitchinterval(0.0002)
    asyncio.run(Runner(listener).serve())


def _ready() -> QuerySet[Run]:
    """Runs that share a context take turns. So do suspects, or one would get all the others given up too."""
    running = Run.objects.filter(status=Run.Status.RUNNING)
    busy = running.filter(conversation=OuterRef("conversation"))
    ready = Run.objects.claimable().filter(machines.ours()).exclude(Exists(busy), shared_context=True)
    suspect = Q(crashes__gte=SUSPECT_CRASHES)
    first_suspect = ready.filter(suspect).exclude(Exists(running.filter(suspect))).order_by("pk")[:1]
    return ready.filter(~suspect | Q(pk__in=first_suspect.values("pk")))


def _in_turn(candidates: QuerySet[Run]) -> QuerySet[Run]:
    """Machines claim one after another, so each gets a batch of its own and sees which contexts are busy."""
    if not settings.SHARED_DATABASE:
        return candidates
    connection.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [CLAIM_LOCK])
    return candidates.all()


class Runner:
    def __init__(self, listener: wakeups.Listener) -> None:
        self.listener = listener
        self.thread = ThreadPoolExecutor(1, "database")
        self.pulse = heartbeats.Pulse(heartbeats.RUNNER)
        # Built once, which is a sixth of a claim.
        self.ready = _ready().select_related("conversation").order_by("pk")
        self.flights: dict[asyncio.Task[None], Loop] = {}
        self.unfinished: list[Journal] = []  # still ours in the database, though no longer driven
        self.woken = asyncio.Event()
        self.stopping = False
        self.active_at = time.monotonic()

    def db(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[T]:
        def after_reminders() -> T:
            right_of_way.give_way()
            return work(*args, **kwargs)

        return asyncio.wrap_future(self.thread.submit(after_reminders))

    async def serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_reader(self.listener.pipe, self._on_wakeup)
        if threading.current_thread() is threading.main_thread():
            loop.add_signal_handler(signal.SIGTERM, self._on_stop)
        try:
            await self._warm_up()
            while not self.stopping and await self._round():
                pass
            await self._land()
        finally:
            await providers.disconnect()
            await self.db(connections.close_all)
            self.thread.shutdown()

    def _on_wakeup(self) -> None:
        self.listener.wait(0)
        self.active_at = time.monotonic()
        self.woken.set()

    def _on_stop(self) -> None:
        self.stopping = True
        self.woken.set()

    async def _warm_up(self) -> None:
        catalogue()
        with suppress(Failed):  # The run that needs the profile will say what is wrong.
            for endpoint in await self.db(_endpoints):
                await providers.ready(endpoint)
        gc.freeze()  # A full collection over the libraries would stall some run for 100 ms.
        self.active_at = time.monotonic()

    async def _round(self) -> bool:
        """Claim what is ready, then wait for a reason to look again. False when it is time to leave."""
        self.woken.clear()
        try:
            if await self._tend():
                return True
            if self.flights:
                self.active_at = time.monotonic()
            idle_left = self.active_at + settings.ASSISTANT_IDLE_SECONDS - time.monotonic()
            if idle_left <= 0 and not self.flights and await self.db(self._may_leave):
                return False
        except DatabaseError as error:
            logger.warning("The assistant's worker cannot reach the database: %s", error)
            await self.db(connections.close_all)
            idle_left = 1
        with suppress(TimeoutError):
            async with asyncio.timeout(min(wakeups.SLOW_POLL, max(idle_left, 0.05))):
                await self.woken.wait()
        return True

    async def _tend(self) -> bool:
        """True if more runs may be ready at once."""
        room = min(BATCH, MOST_IN_FLIGHT - len(self.flights))
        earlier = dict(self.flights)
        claimed, leases = await self.db(self._claim, room, bool(earlier))
        for task, flight in earlier.items():
            run = flight.journal.run
            # A call that is under way is let finish. Its checkpoint will find the lease gone.
            if (run.pk, run.claims) not in leases and not flight.in_call:
                task.cancel()
        for journal, move in claimed:
            flight = Loop(journal, self.db)
            flight.in_call = True  # Until it reaches its first request.
            task = asyncio.create_task(flight.drive(move))
            self.flights[task] = flight
            task.add_done_callback(self._on_done)
        await self._hand_back()
        return 0 < room == len(claimed)

    def _claim(self, room: int, flying: bool) -> tuple[list[tuple[Journal, Move]], set[tuple[int, int]]]:
        """The newly claimed runs with their first moves, and the leases that this worker held before."""
        self.pulse.beat()
        owner = self.pulse.row
        leases = set(Run.objects.filter(owner=owner).values_list("pk", "claims")) if flying else set()
        claimed: list[tuple[Journal, Move]] = []
        taken = set()
        if ready := self.ready[:room]:
            with transaction.atomic():
                for run in _in_turn(ready):
                    if not (run.shared_context and run.conversation_id in taken) and runs.claim(run, owner):
                        taken.add(run.conversation_id)
                        claimed.append(_begin(run))
        return claimed, leases

    def _on_done(self, task: asyncio.Task[None]) -> None:
        journal = self.flights.pop(task).journal
        error = None if task.cancelled() else task.exception()
        if error:
            logger.warning("Run %s could not be recorded: %s", journal.run.pk, error)
        if error or journal.run.status == Run.Status.RUNNING:
            self.unfinished.append(journal)
        self.woken.set()

    async def _hand_back(self) -> None:
        while self.unfinished:
            with suppress(LeaseLost):
                await self.db(self.unfinished[0].hand_back)
            del self.unfinished[0]

    @transaction.atomic
    def _may_leave(self) -> bool:
        """A run queued after this transaction makes a new message, which starts a new runner."""
        if self.ready.exists():
            return False
        machines.messages_for(heartbeats.ASSISTANT_CLUSTER).delete()
        self.pulse.end()
        return True

    async def _land(self) -> None:
        """Drop model requests, which can be made again, and let calls that are under way finish."""
        for task, flight in self.flights.items():
            flight.stopping = True
            if not flight.in_call:
                task.cancel()
        await asyncio.gather(*self.flights, return_exceptions=True)
        await self._hand_back()


def _endpoints() -> list[providers.Endpoint]:
    return [providers.Endpoint.of(profile) for profile in Profile.objects.filter(is_default=True)]


def _begin(run: Run) -> tuple[Journal, Move]:
    journal = Journal(run)
    try:
        with transaction.atomic():
            return journal, journal.next_move()
    except DatabaseError:
        raise
    except Exception as error:  # One run's fault must not hold up the others.
        logger.exception("Run %s could not be set up.", run.pk)
        journal.fail(f"Unexpected error: {type(error).__name__}: {error}")
        return journal, None

"""Claims downloads, gives each a thread, and reports their progress under one lease."""

import threading
import time
from collections import deque

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from assistant.runtime import heartbeats, right_of_way, wakeups
from processes.downloads import queue, states
from processes.downloads.transfer import Transfer
from processes.models import Download

MOST_AT_ONCE = 8
REPORT_SECONDS = 0.5
# The speed is the average over this many reports, so that the time left does not jump about.
SAMPLES = 10


class Flight:
    def __init__(self, download: Download) -> None:
        self.transfer = Transfer(download)
        self.samples = deque([(time.monotonic(), 0)], SAMPLES)
        self.landed = False
        self.thread = threading.Thread(target=self._fly, name=f"download {download.pk}", daemon=True)
        self.thread.start()

    def _fly(self) -> None:
        try:
            self.transfer.run()
        finally:
            self.landed = True
            wakeups.send(queue.CHANNEL)

    def report(self) -> None:
        """Write the progress, and hang up if the download is no longer this worker's."""
        transfer, now = self.transfer, time.monotonic()
        then, fetched_then = self.samples[0]
        speed = int((transfer.fetched - fetched_then) / max(now - then, REPORT_SECONDS))
        if now - self.samples[-1][0] >= REPORT_SECONDS:
            self.samples.append((now, transfer.fetched))
        download = transfer.download
        held = Download.objects.filter(pk=download.pk, claims=download.claims).exclude(owner=None)
        if not held.update(received=transfer.received, speed=speed):
            transfer.line.hang_up()


class Worker:
    def __init__(self) -> None:
        self.pulse = heartbeats.Pulse(queue.ROLE)
        self.flights: dict[int, Flight] = {}

    def serve(self) -> None:
        """Returns when no download is running or queued."""
        listener = wakeups.Listener(queue.CHANNEL)
        try:
            while (wait := self._round()) is not None:
                listener.wait(wait)
        finally:
            for flight in self.flights.values():
                flight.transfer.line.hang_up()
            listener.close()
            self.pulse.end()

    def _round(self) -> float | None:
        """Returns the seconds until the next round, or None when there is nothing left to do."""
        right_of_way.give_way()  # A commit is slow while downloads keep the disk busy.
        self.pulse.beat()
        self.flights = {pk: flight for pk, flight in self.flights.items() if not flight.landed}
        with transaction.atomic():
            for flight in self.flights.values():
                flight.report()
            # A thread that could not reach the database has left its download claimed.
            Download.objects.filter(owner=self.pulse.row).exclude(pk__in=self.flights).update(owner=None)
        now = timezone.now()
        waiting = Download.objects.unclaimed().exclude(pk__in=self.flights)
        for download in waiting.exclude(retry_at__gt=now).order_by("pk")[: MOST_AT_ONCE - len(self.flights)]:
            if states.claim(download, self.pulse.row):
                self.flights[download.pk] = Flight(download)
        if self.flights:
            wakeups.after_commit(wakeups.PAGES)
            return REPORT_SECONDS
        retry_at = waiting.aggregate(at=Min("retry_at"))["at"]
        return min((retry_at - now).total_seconds(), heartbeats.BEAT_SECONDS) if retry_at else None

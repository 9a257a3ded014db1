"""The heartbeat URL. Someone else raises the alarm when the calls stop."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assistant import vault
from assistant.chat.delivery import queue, web_call
from assistant.errors import Failed
from assistant.models import Monitor, Secret
from assistant.models.deliveries import SECRET_PREFIX
from assistant.runtime import broker, heartbeats, wakeups

# The clock looks every five seconds, so calls come up to that much later than this.
EVERY = timedelta(seconds=55)
SECRET = f"{SECRET_PREFIX}heartbeat"


@transaction.atomic
def save(url: str) -> Monitor:
    url = web_call.clean_url(url, "The heartbeat URL", 2000)
    remove()
    vault.seal(secret := Secret(name=SECRET), url)
    wakeups.after_commit(wakeups.CLOCK)
    return Monitor.objects.create(secret=secret, host=urlsplit(url).hostname or "")


def remove() -> bool:
    return Secret.objects.filter(name=SECRET).delete()[0] > 0


def _due() -> QuerySet[Monitor]:
    now = timezone.now()
    return Monitor.objects.exclude(called_at__range=(now - EVERY, now + EVERY))


def look() -> None:
    """The clock asks and a worker calls, so a call shows that the way between them works."""
    if _due().exists() and not heartbeats.missing():
        broker.call("assistant.chat.delivery.monitor.start")


def start() -> None:
    """The django-q2 task."""
    queue.in_thread("heartbeat URL", call)


def call() -> None:
    monitor = _due().select_related("secret").first()
    # The message may have waited, and another machine may have come first.
    if not monitor or heartbeats.missing() or not _due().update(called_at=timezone.now()):
        return
    row = Monitor.objects.filter(pk=monitor.pk)
    try:
        with web_call.client() as client:
            response = web_call.request(client, "GET", vault.reveal(monitor.secret), follow_redirects=True)
        if not response.is_success:
            raise Failed(f"{monitor.host} answered with status {response.status_code}.")
    except Failed as error:
        row.update(error=str(error))
    else:
        row.update(error="", answered_at=timezone.now())
    wakeups.after_commit(wakeups.PAGES)

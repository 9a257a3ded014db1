"""The night's work, on a django-q2 schedule: a backup, and then pruning."""

import logging
from collections.abc import Callable
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils import timezone
from django_q.models import Schedule

from assistant import zones
from assistant.backups import shelf
from assistant.chat import notices
from assistant.models import Conversation, Message
from assistant.runtime import lock
from assistant.upkeep import pruning

logger = logging.getLogger(__name__)

# On the machine's clock. One that is off or asleep then does it when it is back.
NIGHT = time(3, 40)
# django-q2 delivers a slow job again, and that must not push an older backup off the shelf.
RECENT_SECONDS = 3600


def plan() -> None:
    now = timezone.now().astimezone(ZoneInfo(zones.machine()))
    tonight = datetime.combine(now.date(), NIGHT, now.tzinfo)
    first = tonight if tonight > now else tonight + timedelta(days=1)
    Schedule.objects.get_or_create(
        func="assistant.runtime.housekeeping.nightly",
        defaults={"name": "Back up and prune", "schedule_type": Schedule.DAILY, "next_run": first},
    )


def nightly() -> None:
    with lock.alone("housekeeping") as alone:
        if not alone:
            return
        _attempt("The nightly backup failed", _back_up)
        _attempt("Old history could not be pruned", lambda: pruning.prune(settings.KEEP_DAYS))


def _back_up() -> None:
    age = shelf.nightly_age()
    if settings.KEEP_BACKUPS and (age is None or age > RECENT_SECONDS):
        shelf.add(shelf.NIGHTLY, settings.KEEP_BACKUPS)


def _attempt(heading: str, job: Callable[[], object]) -> None:
    try:
        job()
    except Exception as error:  # A disk too full for a backup needs pruning all the more.
        logger.exception("%s.", heading)
        text = f"{error}\n\nIt is tried again tomorrow night. `nightdesk doctor` may show the cause."
        notices.post(Conversation.objects.main(), heading, text, tone=Message.Tone.BAD)

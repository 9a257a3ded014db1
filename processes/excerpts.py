"""Copies the end of a launch's output to the database, where other machines' pages can read it."""

import os
from contextlib import suppress

from django.conf import settings

from assistant.runtime import wakeups
from processes import output
from processes.models import Excerpt, Launch

# As much as a page shows.
MOST_BYTES = 32_000


def share(launch: Launch) -> None:
    if not (settings.SHARED_DATABASE and launch.is_here and (now := output.summary(launch)).written_at):
        return
    facts = {"size": now.size, "cut": now.cut, "written_at": now.written_at}
    if Excerpt.objects.filter(launch=launch, **facts).exists():
        return
    with suppress(OSError), launch.log_path.open("rb", buffering=0) as file:
        wanted = min(now.size, MOST_BYTES)
        data = os.pread(file.fileno(), wanted, now.size - wanted)
        # Otherwise it was cut meanwhile, and the next look gets it.
        if output.summary(launch).cut == now.cut:
            Excerpt.objects.update_or_create(launch=launch, defaults={"data": data, **facts})
            wakeups.after_commit(wakeups.PAGES)

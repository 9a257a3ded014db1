"""One notice after an outage that delayed something."""

from datetime import datetime

from django.db import transaction
from django.db.models.functions import Now

from assistant import wording, zones
from assistant.chat import notices
from assistant.models import Conversation, Heartbeat, Message, Outage, Pause, Run
from assistant.models.runs import LATE
from assistant.runtime import heartbeats

MOST_LINES = 20


def report(**_: object) -> None:
    """Called when a clock has caught up after a silence, and before its heartbeat says that it is back."""
    clocks = Heartbeat.objects.filter(role=heartbeats.CLOCK).annotate(now=Now())
    last = clocks.order_by("-seen_at").values_list("seen_at", "now").first()
    if not last or last[1] - last[0] < LATE:
        return
    began, ended = last
    runs = list(Run.objects.unattended().filter(due_at__range=last).order_by("due_at").defer("result"))
    lines = [line for run in runs if (line := _fate(run, ended))]
    expired = Pause.objects.filter(status=Pause.Status.EXPIRED, expires_at__range=last)
    lines += [f"Expired unanswered: {title}" for title in expired.values_list("run__title", flat=True)]
    if not lines:
        return
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"And {len(lines) - MOST_LINES:,} more, which the list of runs shows."]
    zone = runs[0].zone if runs else zones.machine()
    when = f"From {wording.moment(began, zone)} to {wording.moment(ended, zone)} ({zone})"
    text = "\n".join([f"{when} it was not running, or the machine was asleep.", "", *lines])
    with transaction.atomic():
        # Another clock may have come back at the same moment.
        if Outage.objects.get_or_create(began_at=began, defaults={"ended_at": ended})[1]:
            heading = f"Nightdesk was down for {wording.duration(ended - began)}"
            notices.post(Conversation.objects.main(), heading, text, tone=Message.Tone.BAD)


def _fate(run: Run, now: datetime) -> str:
    if run.status == Run.Status.MISSED:
        return f"Missed: {run.title} ({wording.counted(run.slots, 'due time')})"
    lateness = (run.started_at or now) - run.due_at
    if lateness < LATE or not (run.started_at or run.is_open):
        return ""
    return f"Late by {wording.duration(lateness)}: {run.title}"

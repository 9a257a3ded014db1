"""What happens to tasks when the machine or the browser changes its time zone."""

from django.db import transaction
from django.db.models import QuerySet

from assistant import wording
from assistant.chat import notices
from assistant.models import Conversation
from assistant.runtime import wakeups
from scheduler import tasks
from scheduler.models import SeenZone, Task
from scheduler.readiness import MOST_NAMED
from scheduler.rules import aliases


def concerned(seen: SeenZone) -> QuerySet[Task]:
    """The tasks still kept in the zone that was left."""
    in_old_zone = Task.objects.filter(
        schedule__zone__in=aliases.keys_of(seen.previous), follows_machine_zone=False
    )
    return in_old_zone.exclude(next_run_at=None, disabled=False).order_by("pk")


def undecided() -> list[SeenZone]:
    """Changes that still concern a task. The machine and the browser moving together are one change."""
    changes = {(seen.previous, seen.zone): seen for seen in SeenZone.objects.exclude(previous="")}
    return [seen for seen in changes.values() if concerned(seen).exists()]


@transaction.atomic
def observe(source: SeenZone.Source, zone: str) -> None:
    if source == SeenZone.Source.MACHINE:
        for task in Task.objects.filter(follows_machine_zone=True).exclude(schedule__zone=zone):
            tasks.move_to_zone(task, zone)
    zone = aliases.usual_key(zone)
    seen, _ = SeenZone.objects.select_for_update().get_or_create(source=source, defaults={"zone": zone})
    if seen.zone == zone:
        return
    told = {(each.previous, each.zone) for each in undecided()}
    # A change that is still undecided keeps its first zone, where the tasks are.
    left = seen.previous if seen.previous and concerned(seen).exists() else seen.zone
    seen.zone, seen.previous = zone, "" if left == zone else left
    titles = list(concerned(seen).values_list("title", flat=True))
    if not titles:
        seen.previous = ""
    seen.save()
    if titles and (left, zone) not in told:
        text = (
            f"{wording.counted(len(titles), 'task')} will go on running by the clock in {left}. "
            "Move or keep them on the overview, or with `nightdesk task zone`.\n\n"
        ) + "\n".join(f"- {title}" for title in titles[:MOST_NAMED])
        notices.post(Conversation.objects.main(), f"The {source}'s time zone is now {zone}", text)
    wakeups.after_commit(wakeups.PAGES)


@transaction.atomic
def decide(seen: SeenZone, *, move: bool) -> None:
    for task in concerned(seen) if move else ():
        tasks.move_to_zone(task, seen.zone)
    SeenZone.objects.filter(previous=seen.previous, zone=seen.zone).update(previous="")
    wakeups.after_commit(wakeups.PAGES)

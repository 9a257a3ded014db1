"""How tasks have fared lately, read without walking their whole history."""

from collections.abc import Sequence

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from assistant.models import Run
from scheduler.models import Task

FLAGGED = Q(next_run_at__isnull=False) & (~Q(problem="") | Q(streak__gt=0))
STATES = {
    "enabled": Q(next_run_at__isnull=False),
    "disabled": Q(disabled=True),
    "finished": Q(next_run_at__isnull=True, disabled=False),
    "flagged": FLAGGED,
}
STATE_NAMES = [(state, "Needs a look" if state == "flagged" else state.capitalize()) for state in STATES]

_OWN = Run.objects.filter(conversation=OuterRef("scope"))


def with_last_error(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Adds `last_error`, of a task that is failing."""
    failed = _OWN.filter(status__in=Run.FAILURES).order_by("-pk")
    return tasks.annotate(last_error=Case(When(streak__gt=0, then=Subquery(failed.values("error")[:1]))))


def recent(tasks: Sequence[Task], most: int) -> dict[int, list[Run]]:
    """The latest runs of each task, oldest first, by its scope. A window function would read them all."""
    found: dict[int, list[Run]] = {task.scope_id: [] for task in tasks}
    oldest = Subquery(_OWN.order_by("-pk").values("pk")[most - 1 : most])
    wanted = Q(pk__in=[])
    for scope, first in Task.objects.filter(scope__in=found).values_list("scope", oldest):
        wanted |= Q(conversation=scope, pk__gte=first or 0)
    for run in Run.objects.filter(wanted).only("conversation", "status", "due_at").order_by():
        found[run.conversation_id].append(run)
    return {scope: sorted(runs, key=lambda run: run.pk) for scope, runs in found.items()}

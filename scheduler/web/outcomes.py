"""How each task last fared, read in the same query as the tasks."""

from django.db.models import OuterRef, QuerySet, Subquery

from assistant.models import Run
from scheduler.models import Task


def with_last(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Adds `last_status` and `last_error`, of the latest run that ended, and `open_status`."""
    own = Run.objects.filter(conversation=OuterRef("scope"))
    ended = own.exclude(status__in=Run.OPEN).order_by("-due_at", "-pk")
    return tasks.annotate(
        last_status=Subquery(ended.values("status")[:1]),
        last_error=Subquery(ended.values("error")[:1]),
        open_status=Subquery(own.open().values("status")[:1]),
    )

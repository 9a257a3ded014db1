"""The machines that share a PostgreSQL database, and which of them a piece of work belongs to.

A row with a `machine` field is tied to that machine's disk. On SQLite nothing here makes a query.
"""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django_q.models import OrmQ

from assistant.models import Machine
from assistant.site.sharing import LOCAL


def is_here(name: str) -> bool:
    """A blank name is any machine."""
    return not settings.SHARED_DATABASE or name in ("", settings.MACHINE)


def ours() -> Q:
    """The rows that this machine may work on."""
    return Q(machine__in=["", settings.MACHINE]) if settings.SHARED_DATABASE else Q()


def queue_of(cluster: str, name: str) -> str:
    """The django-q2 queue that only that machine's cluster reads. With no name, the one that all read."""
    return f"{cluster}@{name}" if settings.SHARED_DATABASE and name else cluster


def messages_for(cluster: str) -> QuerySet:
    """Those that this machine's cluster reads."""
    return OrmQ.objects.filter(key__in={cluster, queue_of(cluster, settings.MACHINE)})  # type: ignore[no-any-return]


def workers() -> QuerySet[Machine]:
    return Machine.objects.exclude(seen_at=None) if settings.SHARED_DATABASE else Machine.objects.none()


def choose(typed: str = "") -> str:
    """The machine for new work: the one named, else this one if it works, else the only one that does."""
    typed = typed.strip().lower()
    if typed == settings.MACHINE:
        return typed
    names = list(workers().values_list("name", flat=True))
    if typed in names:
        return typed
    if typed and typed != LOCAL:
        known = f"Choose one of: {', '.join(names)}." if names else "There is only this one."
        raise ValidationError({"machine": f"No machine named “{typed}” runs workers. {known}"})
    if not names or settings.MACHINE in names:
        return settings.MACHINE
    if len(names) > 1:
        raise ValidationError({"machine": f"Say which machine is to do this: {', '.join(names)}."})
    return names[0]

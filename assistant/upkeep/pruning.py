"""Keeps history bounded. The apps above add their own tables, and the runs that they still need."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Task as QueueResult

from assistant import plugins
from assistant.agent import context
from assistant.chat.delivery import outbox
from assistant.chat.telegram import poller
from assistant.models import Conversation, Delivery, Message, Outage, Run, SignInLink
from assistant.runtime import wakeups
from assistant.upkeep import batches

Removed = Iterator[tuple[str, int]]  # what, and how many
CENTURY = 36_500


def prune(days: int) -> dict[str, int]:
    """Remove what ended more than `days` ago. With 0, only what has expired anyway."""
    cutoff = timezone.now() - timedelta(days=min(days or CENTURY, CENTURY))
    removed: Counter[str] = Counter()
    for pruner in (_history, _traces, *map(import_string, plugins.pruners)):
        for name, count in pruner(cutoff):
            removed[name] += count
    wakeups.after_commit(wakeups.PAGES)
    return dict(removed)


def _history(cutoff: datetime) -> Removed:
    yield "forgotten_context", sum(map(batches.delete, _out_of_context(cutoff)))
    # A run takes along its transcript, checkpoints, pauses, cards and deliveries.
    yield "runs", batches.delete(_old_runs(cutoff))
    # A notice stays as long as its run does.
    notices = Message.objects.filter(kind=Message.Kind.NOTICE, created_at__lt=cutoff)
    yield "notices", batches.delete(notices.filter(run=None, conversation__in=Conversation.objects.visible()))
    ended = Delivery.objects.exclude(status=Delivery.Status.PENDING)
    yield "deliveries", outbox.prune() + batches.delete(ended.filter(created_at__lt=cutoff, pause=None))
    yield "outages", batches.delete(Outage.objects.filter(ended_at__lt=cutoff))


def _old_runs(cutoff: datetime) -> QuerySet[Run]:
    # By exclusion, so that the database walks the ids once and does not sort an index for each batch.
    runs = Run.objects.exclude(status__in=Run.OPEN).exclude(due_at__gte=cutoff)
    runs = runs.exclude(finished_at__gte=cutoff)
    ended = set(Delivery.Status) - {Delivery.Status.PENDING}
    runs = runs.exclude(Exists(Delivery.objects.filter(run=OuterRef("pk")).exclude(status__in=ended)))
    # Shared context reads the user's answers from the pauses themselves.
    cards = Message.objects.filter(run=OuterRef("pk"), pause__isnull=False)
    runs = runs.exclude(Exists(cards.filter(conversation__kind=Conversation.Kind.SCOPE)))
    for path in plugins.needed_runs:
        runs = runs.exclude(import_string(path)())
    return runs.only("pk")


def _out_of_context(cutoff: datetime) -> Iterator[QuerySet[Message]]:
    """Of each shared context, the messages so far back that no run can be shown them."""
    reach = context.MOST_MESSAGES + 1
    scopes = Conversation.objects.filter(kind=Conversation.Kind.SCOPE).annotate(size=Count("messages"))
    for scope in scopes.filter(size__gt=reach):
        for oldest in scope.messages.order_by("-pk").values_list("pk", flat=True)[reach - 1 : reach]:
            yield scope.messages.filter(pk__lt=oldest, created_at__lt=cutoff)


def _traces(cutoff: datetime) -> Removed:
    now = timezone.now()
    yield "bot_updates", poller.prune()
    yield "sign_ins", batches.delete(Session.objects.filter(expire_date__lt=now))
    yield "sign_ins", batches.delete(SignInLink.objects.filter(expires_at__lt=now))
    for model in (AccessAttempt, AccessFailureLog, AccessLog):
        yield "sign_ins", batches.delete(model.objects.filter(attempt_time__lt=cutoff))
    yield "admin_log", batches.delete(LogEntry.objects.filter(action_time__lt=cutoff))
    yield "queue_failures", batches.delete(QueueResult.objects.filter(stopped__lt=cutoff))

"""Creating, renaming, archiving and deleting visible conversations."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from assistant import wording
from assistant.chat import replies
from assistant.models import Conversation, Message, Run
from assistant.runtime import wakeups


def listed() -> QuerySet[Conversation]:
    Conversation.objects.main()
    return Conversation.objects.visible().order_by("archived", "-kind", "-pk")


def rename(conversation: Conversation, title: str) -> Conversation:
    conversation.title = " ".join(title.split())
    conversation.full_clean()
    conversation.save()
    return conversation


def create(title: str) -> Conversation:
    return rename(Conversation(), title)


def archive(conversation: Conversation, *, archived: bool) -> None:
    _spare_main(conversation, "archived")
    conversation.archived = archived
    conversation.save(update_fields=["archived"])


def attached(conversation: Conversation) -> list[str]:
    """What deleting would move to the main conversation, in words."""
    counts = {
        "waiting pause": replies.waiting_in(conversation).count(),
        "unfinished chat turn": Run.objects.open().filter(conversation=conversation).count(),
        "notice": _from_elsewhere(conversation).filter(kind=Message.Kind.NOTICE).count(),
    }
    return [wording.counted(number, noun) for noun, number in counts.items() if number] + [
        f"future notices of “{scope.title}”" for scope in conversation.scopes.all()
    ]


@transaction.atomic
def delete(conversation: Conversation) -> None:
    _spare_main(conversation, "deleted")
    main = Conversation.objects.main()
    unfinished = list(Run.objects.open().filter(conversation=conversation).values_list("pk", flat=True))
    moving = _from_elsewhere(conversation) | conversation.messages.filter(run__in=unfinished)
    # A run that told both conversations need not tell the main one twice.
    told = main.messages.filter(run__isnull=False)
    moving = moving.exclude(pause__in=told.filter(pause__isnull=False).values("pause"))
    moving = moving.exclude(pause=None, run__in=told.filter(kind=Message.Kind.NOTICE).values("run"))
    Message.objects.filter(pk__in=moving.values("pk")).update(conversation=main)
    Run.objects.filter(pk__in=unfinished).update(conversation=main)
    main.scopes.add(*conversation.scopes.all())
    conversation.delete()
    wakeups.after_commit(wakeups.PAGES)


def _from_elsewhere(conversation: Conversation) -> QuerySet[Message]:
    kinds = [Message.Kind.NOTICE, Message.Kind.PAUSE]
    return conversation.messages.filter(Q(run=None) | ~Q(run__conversation=conversation), kind__in=kinds)


def _spare_main(conversation: Conversation, verb: str) -> None:
    if conversation.is_main:
        raise ValidationError(f"The main conversation cannot be {verb}: notices need somewhere to go.")

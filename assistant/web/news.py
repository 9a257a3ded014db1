"""What desktop notifications say. Each page has only the newest id, and its script asks for the words."""

from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse
from django.utils.text import Truncator

from assistant.chat.delivery import outbox
from assistant.models import Conversation, Message

MOST = 5


def _news() -> QuerySet[Message]:
    told = Message.objects.filter(kind__in=[Message.Kind.NOTICE, Message.Kind.PAUSE])
    return told.exclude(conversation__kind=Conversation.Kind.SCOPE).order_by("-pk")


def newest() -> int:
    return _news().values_list("pk", flat=True).first() or 0


def since(request: HttpRequest, pk: int) -> JsonResponse:
    items = []
    for message in reversed(_news().filter(pk__gt=pk).select_related("pause__run", "conversation")[:MOST]):
        if not message.pause or message.pause.is_open:
            title = outbox.heading_of(message.pause) if message.pause else message.heading
            items.append(
                {
                    # A run may tell several conversations, and each open tab asks. Equal tags show once.
                    "tag": f"{message.run_id or -message.pk} {message.pause_id} {title}",
                    "title": title,
                    "body": Truncator(message.text[:1000]).chars(200),
                    "url": message.conversation.get_absolute_url(),
                }
            )
    return JsonResponse({"news": items})

"""What is typed in a chat."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from assistant.chat import replies
from assistant.errors import Failed
from assistant.models import Pause
from assistant.runtime import queue
from assistant.web.actions import REFUSED, explain
from assistant.web.filters import LONGEST_ID
from assistant.web.views.chat import visible


@require_POST
def send(request: HttpRequest, pk: int) -> HttpResponse:
    chat = visible(pk)
    # A choice made afterwards, a pause's id or "chat", overrides what the composer showed.
    aimed = [] if "as_chat" in request.POST else request.POST.getlist("shown")
    named = request.POST.getlist("choice") or aimed
    ids = [each for each in named if each.isdecimal()]
    here = Pause.objects.filter(messages__conversation=chat).select_related("run")
    shown = list(here.filter(pk__in=[each for each in ids if len(each) <= LONGEST_ID]))
    try:
        if len(shown) < len(set(ids)):
            raise Failed("What you were answering is no longer in this conversation.")
        zone = timezone.get_current_timezone_name()
        replies.send(chat, request.POST.get("text", ""), zone, shown, may_approve=True)
    except (replies.Unclear, ValidationError, Failed) as error:
        candidates = error.candidates if isinstance(error, replies.Unclear) else ()
        context = {
            "problem": explain(error),
            "candidates": [pause for pause in candidates if pause.is_open],
            "offer_chat": bool(ids),
        }
        return render(request, "assistant/composer_problem.html", context, status=REFUSED)
    return trigger_client_event(HttpResponse(), "sent")


@require_POST
def warm(request: HttpRequest) -> HttpResponse:
    queue.warm_runner()
    return HttpResponse(status=204)

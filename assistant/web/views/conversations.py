from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from assistant.agent import grants
from assistant.chat import conversations
from assistant.web.actions import action
from assistant.web.views.chat import visible


def manage(request: HttpRequest, pk: int) -> HttpResponse:
    chat = visible(pk)
    context = {"chat": chat, "grants": chat.grants.all(), "attached": conversations.attached(chat)}
    return render(request, "assistant/conversation.html", context)


@action
def create(request: HttpRequest) -> HttpResponse:
    return redirect(conversations.create(request.POST.get("title", "")))


@action
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(conversations.rename(visible(pk), request.POST.get("title", "")))


@action
def archive(request: HttpRequest, pk: int) -> HttpResponse:
    chat = visible(pk)
    conversations.archive(chat, archived="archived" in request.POST)
    messages.success(request, f"“{chat}” is {'archived' if chat.archived else 'back in the list'}.")
    return redirect("chat" if chat.archived else chat)


@action
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    chat = visible(pk)
    conversations.delete(chat)
    messages.success(request, f"“{chat}” is deleted.")
    return redirect("chat")


@action
def grant(request: HttpRequest, pk: int) -> HttpResponse:
    grants.add(visible(pk), [grants.clean(request.POST.get("name", ""))])
    return redirect("conversation-manage", pk)


@action
def revoke(request: HttpRequest, pk: int) -> str:
    visible(pk).grants.filter(name=request.POST.get("name", "")).delete()
    return "Revoked. The assistant will ask next time."

"""A pause's card, the same on every page, and its controls, which always answer that card."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from assistant import pauses
from assistant.models import Pause
from assistant.web.actions import action
from assistant.web.live import Piece


def card(pause: Pause, parent: str) -> Piece:
    return Piece(f"pause-{pause.pk}", "assistant/pause.html", {"pause": pause}, parent)


@action
def answer(request: HttpRequest, pk: int) -> None:
    pauses.answer(get_object_or_404(Pause, pk=pk), request.POST.get("text", ""))


@action
def approve(request: HttpRequest, pk: int) -> None:
    pauses.approve(get_object_or_404(Pause, pk=pk), always="always" in request.POST)


@action
def deny(request: HttpRequest, pk: int) -> None:
    pauses.deny(get_object_or_404(Pause, pk=pk), request.POST.get("note", ""))

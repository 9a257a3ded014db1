"""Pause cards, which look the same in a chat, on the overview and in a run's record."""

from assistant.models import Pause
from assistant.web.live import Piece


def card(pause: Pause, parent: str) -> Piece:
    return Piece(f"pause-{pause.pk}", "assistant/pause.html", {"pause": pause}, parent)

"""Decides what typed text is: an answer to a pause, or a chat turn. It never guesses."""

from collections.abc import Sequence

from assistant import pauses
from assistant.chat import turns
from assistant.models import Conversation, Pause, Run
from assistant.models.pauses import PauseQuerySet

YES = {"y", "yes", "yes please", "ok", "okay", "approve", "approved"}
NO = {"n", "no", "no thanks", "deny", "denied"}


class Unclear(Exception):
    """The user has to say what the text is for. Nothing was stored."""

    def __init__(self, message: str, candidates: Sequence[Pause] = ()) -> None:
        super().__init__(message)
        self.candidates = candidates


def waiting_in(conversation: Conversation) -> PauseQuerySet:
    return Pause.objects.open().filter(messages__conversation=conversation).select_related("run")


def word_of(text: str) -> str:
    """The text as YES and NO spell it."""
    return " ".join(text.casefold().replace(",", " ").split()).rstrip(".!")


def send(
    conversation: Conversation, text: str, zone: str, shown: Sequence[Pause], *, may_approve: bool
) -> Pause | Run:
    """Route text by the pauses that were `shown` when typing began. Returns what it settled or started."""
    text = turns.clean(text)
    word = word_of(text)
    settles_approval = may_approve and word in YES | NO
    candidates = [
        pause
        for pause in shown
        if pause.kind == Pause.Kind.QUESTION or (pause.kind == Pause.Kind.APPROVAL and settles_approval)
    ]
    if len(shown) > 1:
        raise Unclear("Several things are waiting for you. What is this text for?", candidates)
    if shown and shown[0].kind == Pause.Kind.CREDENTIAL:
        # As a chat turn, a pasted secret would be stored and sent to the model.
        raise Unclear(f"Not sent, in case it is the secret {shown[0].subject}, which never goes in the chat.")
    if not candidates:
        return turns.start(conversation, text, zone)
    pause = candidates[0]
    if pause.kind == Pause.Kind.QUESTION:
        pauses.answer(pause, text)
    elif word in YES:
        pauses.approve(pause)
    else:
        pauses.deny(pause)
    return pause

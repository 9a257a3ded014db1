"""How a delivery looks in Telegram. It is plain text with entities beside it, so nothing needs escaping."""

from os.path import commonprefix
from typing import Any

from django.utils.text import Truncator

from assistant import plugins, vault
from assistant.agent import grants
from assistant.chat.delivery import letters, outbox
from assistant.chat.telegram import styles
from assistant.chat.telegram.api import LONGEST_TEXT, size
from assistant.models import Delivery, Message, Pause, Run

APPROVE, ALWAYS, DENY, CHAT = "approve", "always", "deny", "chat"
# A phone shows about this much of a button's label.
LABEL = 30
MOST_CHOICES = 20
# Telegram ignores further ones, and refuses a message with far too many.
MOST_ENTITIES = 100
TOO_LONG = "This is too long to show whole, so it can only be approved in Nightdesk."
NO_SECRETS = "Do not send it here. Enter it in Nightdesk, under Settings or on its card."


def is_whole(card: Delivery) -> bool:
    return size("\n\n".join(filter(None, [_text(card), _tail(card, whole=True)]))) <= LONGEST_TEXT


def message(card: Delivery, outcome: str = "") -> dict[str, Any]:
    """The parameters that send a card or, given its outcome, close it."""
    whole = is_whole(card)
    full, entities = _styled(card)
    text = letters.fit(full, vault.redact(outcome) or _tail(card, whole=whole), LONGEST_TEXT, size)
    kept = size(commonprefix([full, text]))  # noqa: RUF071 (These are no paths.)
    entities = [
        each | {"length": min(each["length"], kept - each["offset"])}
        for each in entities[:MOST_ENTITIES]
        if each["offset"] < kept
    ]
    rows = _buttons(card, whole) if card.is_open and not outcome else []
    keyboard = [
        [{"text": label, "callback_data": f"{card.key.hex}:{action}"} for action, label in row]
        for row in rows
    ]
    return {
        "text": text,
        "entities": entities,
        # A preview would have Telegram fetch whatever address a model wrote.
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": keyboard},
    }


def close_settled() -> None:
    """Close the cards of pauses that were answered anywhere, or have ended."""
    cards = Delivery.objects.filter(is_open=True, pause__isnull=False).exclude(
        pause__status=Pause.Status.OPEN
    )
    for card in cards.select_related("pause", "destination"):
        assert card.pause
        outbox.close(card, outcome_of(card.pause))


def outcome_of(pause: Pause) -> str:
    word = Pause.Status(pause.status).label
    return f"{word}: {Truncator(pause.answer).chars(150)}" if pause.answer else f"{word}."


def _is_markdown(card: Delivery) -> bool:
    """As on the pages: a reply or a notice, but no reminder or error. A pause is judged as it was written."""
    if card.pause or card.offer or card.tone == Message.Tone.BAD:
        return False
    return card.run.kind != Run.Kind.REMINDER if card.run else bool(card.heading)


def _styled(card: Delivery) -> tuple[str, list[styles.Entity]]:
    heading = vault.redact(card.heading)
    entities = [_entity("bold", 0, heading)] if heading else []
    if _is_markdown(card):
        body, marks = styles.render(vault.redact(card.text))
        # Markup may have been all there was, or all that kept a secret from being recognised.
        if body.strip() and vault.redact(body) == body:
            lead = heading and f"{heading}\n"
            return lead + body, entities + [each | {"offset": each["offset"] + size(lead)} for each in marks]
    if card.pause and (detail := _detail(card.pause)):
        entities.append(_entity("pre", size(_opening(card)) + 2, detail))
    return _text(card), entities


def choice_numbered(pause: Pause, text: str) -> str | None:
    """The choice that the card listed under this number. The model never saw the numbers."""
    if not _numbers_choices(pause) or text.strip() in pause.choices:
        return None
    return {str(n): choice for n, choice in enumerate(pause.choices, 1)}.get(text.strip().rstrip("."))


def _entity(kind: str, offset: int, text: str) -> styles.Entity:
    return {"type": kind, "offset": offset, "length": size(text)}


def _opening(card: Delivery) -> str:
    return vault.redact("\n".join(filter(None, [card.heading, card.text.strip()])))


def _detail(pause: Pause) -> str:
    return vault.redact(pause.detail.rstrip())


def _text(card: Delivery) -> str:
    parts = [_opening(card)]
    if pause := card.pause:
        parts.append(_detail(pause))
        if _numbers_choices(pause):
            parts.append(vault.redact("\n".join(f"{n}. {each}" for n, each in enumerate(pause.choices, 1))))
        if pause.grants:
            owner = "conversation" if card.run and card.run.kind == Run.Kind.CHAT else "task"
            covered = "; ".join(grants.describe(name) for name in pause.grants)
            parts.append(vault.redact(f"“Always allow” covers, for this {owner} only: {covered}."))
    return "\n\n".join(filter(None, parts))


def _tail(card: Delivery, *, whole: bool) -> str:
    pause, hint = card.pause, ""
    if pause and pause.kind == Pause.Kind.CREDENTIAL:
        hint = NO_SECRETS
    elif pause and pause.kind == Pause.Kind.APPROVAL:
        hint = "" if whole else TOO_LONG
    elif pause and not pause.only_choices:
        hint = "Reply to this message to answer."
    return "\n".join(filter(None, [hint, "" if card.offer else letters.link(card)]))


def _numbers_choices(pause: Pause) -> bool:
    return len(pause.choices) > MOST_CHOICES or any(len(choice) > LABEL for choice in pause.choices)


def _label(text: str) -> str:
    return Truncator(" ".join(vault.redact(text).split())).chars(LABEL + 4) or "(empty)"


def _buttons(card: Delivery, whole: bool) -> list[list[tuple[str, str]]]:
    """Rows of (action, label). An action is short, since a button carries only 64 bytes."""
    if card.offer:
        pauses = card.offer["pauses"]
        labels = (
            [f"Answer {n}" for n in range(1, len(pauses) + 1)] if len(pauses) > 1 else ["Use as the answer"]
        )
        return [*([(str(n), label)] for n, label in enumerate(labels)), [(CHAT, "Send as a chat message")]]
    if not (pause := card.pause):
        return [[(label, label) for label in plugins.reminder_buttons]]
    if pause.kind == Pause.Kind.QUESTION:
        numbered = _numbers_choices(pause)
        choices = enumerate(pause.choices[:MOST_CHOICES])
        return [[(str(n), _label(f"{n + 1}. {choice}" if numbered else choice))] for n, choice in choices]
    if pause.kind == Pause.Kind.CREDENTIAL:
        return [[(DENY, "Deny")]]
    always = [[(ALWAYS, "Always allow")]] if pause.grants else []
    return [[(APPROVE, "Approve once"), (DENY, "Deny")], *always] if whole else []

"""What a button or a text from the paired chat does. Only a button or a quoted reply settles a pause."""

from django.utils.text import Truncator

from assistant import pauses, plugins, vault
from assistant.chat import replies, turns
from assistant.chat.delivery import outbox
from assistant.chat.telegram import bots, cards
from assistant.errors import Failed
from assistant.models import Bot, BotUpdate, Conversation, Delivery, Pause, Run
from assistant.runtime import wakeups

MOST_OFFERED = 8


def press(update: BotUpdate, data: str) -> str:
    """Returns what came of it."""
    key, _, action = data.partition(":")
    card = update.bot.destination.deliveries.filter(key=key).first()
    if card and card.pause:
        _press_on_pause(card, card.pause, action)
        _follow(update, card.pause.run)
        return cards.outcome_of(card.pause)
    if card and card.is_open and card.offer:
        return _take_offer(update, card, action)
    if card and card.is_open and card.run and action in plugins.reminder_buttons:
        plugins.reminder_buttons[action](card.run)
        return action
    raise Failed("This card is closed.")


def say(update: BotUpdate, text: str, quoted_id: int | None) -> None:
    destination = update.bot.destination
    if not text.strip():
        raise Failed("Nightdesk reads only text.")
    if text.split()[0].casefold() in ("/start", "/help"):
        outbox.add(destination, text=bots.HELP)
        return
    quoted = destination.deliveries.filter(message_id=quoted_id).first() if quoted_id else None
    if quoted and quoted.pause and _could_settle(quoted.pause, text):
        _settle(quoted.pause, text, update)
        return
    shown = destination.deliveries.values("pause")
    waiting = list(Pause.objects.open().filter(pk__in=shown).select_related("run"))
    for pause in [*waiting, *([quoted.pause] if quoted and quoted.pause else [])]:
        if pause.kind == Pause.Kind.CREDENTIAL:
            # As a chat turn or an offer, a pasted secret would be stored.
            raise Failed(
                f"Not passed on, in case it is the secret {pause.subject}. If it is, delete your message. "
                "Enter the secret in Nightdesk, or deny the request, and then write again."
            )
    # A reply to one message is not meant for another.
    candidates = [] if quoted else [pause for pause in waiting if _could_settle(pause, text)]
    if candidates:
        _offer(update, text, candidates[-MOST_OFFERED:])
    else:
        _chat(update, text)


def _press_on_pause(card: Delivery, pause: Pause, action: str) -> None:
    if action == cards.DENY:
        pauses.deny(pause)
    elif action in (cards.APPROVE, cards.ALWAYS):
        _approve(card, pause, always=action == cards.ALWAYS)
    else:
        pauses.answer(pause, pause.choices[int(action)])


def _approve(card: Delivery | None, pause: Pause, *, always: bool = False) -> None:
    if not card:
        raise Failed("That request has not arrived here yet. Read it first.")
    if not cards.is_whole(card):
        raise Failed(cards.TOO_LONG)
    pauses.approve(pause, always=always)


def _could_settle(pause: Pause, text: str) -> bool:
    if pause.kind == Pause.Kind.APPROVAL:
        return replies.word_of(text) in replies.YES | replies.NO
    return pause.kind == Pause.Kind.QUESTION


def _settle(pause: Pause, text: str, update: BotUpdate) -> None:
    if pause.kind == Pause.Kind.QUESTION:
        pauses.answer(pause, cards.choice_numbered(pause, text) or text)
    elif replies.word_of(text) in replies.YES:
        seen = pause.deliveries.filter(destination=update.bot.destination, status=Delivery.Status.SENT)
        _approve(seen.first(), pause)
    else:
        pauses.deny(pause)
    _follow(update, pause.run)


def _offer(update: BotUpdate, text: str, candidates: list[Pause]) -> None:
    text = vault.redact(turns.clean(text))
    lines = [f"{pause.run.title}: {Truncator(pause.prompt).chars(150)}" for pause in candidates]
    if len(lines) > 1:
        lines = [f"{number}. {line}" for number, line in enumerate(lines, 1)]
    outbox.add(
        update.bot.destination,
        heading="Use as the answer?",
        text="\n".join([f"“{Truncator(text).chars(200)}”", "", *lines]),
        offer={"text": text, "pauses": [pause.pk for pause in candidates]},
        is_open=True,
    )


def _take_offer(update: BotUpdate, card: Delivery, action: str) -> str:
    text = card.offer["text"]
    if action == cards.CHAT:
        _chat(update, text)
        outcome = "Sent as a chat message."
    elif pause := Pause.objects.filter(pk=card.offer["pauses"][int(action)]).first():
        _settle(pause, text, update)
        outcome = "Used as the answer."
    else:
        raise Failed("Too late: that pause is gone.")
    outbox.close(card, outcome)
    return outcome


def _chat(update: BotUpdate, text: str) -> None:
    _follow(update, turns.start(Conversation.objects.main(), text, update.bot.zone))


def _follow(update: BotUpdate, run: Run) -> None:
    update.run = run
    update.save(update_fields=["run"])


def on_run_ended(run: Run, **_: object) -> None:
    """A reply goes to Telegram if its turn was begun or answered there. A failure goes as a notice."""
    wakeups.after_commit(wakeups.OUTBOX)  # It may have left cards to close.
    if run.kind == Run.Kind.CHAT and run.status == Run.Status.SUCCEEDED:
        for bot in Bot.objects.filter(updates__run=run, chat_id__isnull=False).distinct():
            outbox.add(bot.destination, text=run.result, run=run)

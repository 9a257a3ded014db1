"""Long polling. Telegram allows one poller for a bot, so only the holder of its lease does it."""

import time
from contextlib import closing, suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from django.utils import timezone
from django.utils.text import Truncator

from assistant import vault
from assistant.chat.delivery.letters import Refused
from assistant.chat.telegram import updates
from assistant.chat.telegram.api import LONGEST_TOAST, Api
from assistant.errors import Failed
from assistant.models import Bot, BotUpdate, Heartbeat, Run
from assistant.models.deliveries import LASTING_ATTEMPTS
from assistant.runtime import wakeups
from assistant.upkeep import batches

POLL_SECONDS = 25
WAITS = (1.0, 2.0, 5.0, 15.0, 30.0)
# For a server that answers at once instead of holding the poll.
SHORTEST_EMPTY_POLL = 0.5
# Telegram keeps an update for a day, so it cannot come again after this.
REMEMBERED = timedelta(days=2)
ADVICE: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: " The token has been revoked. Remove the bot, and connect it again.",
    HTTPStatus.CONFLICT: " Another program uses this bot. Give Nightdesk a bot of its own.",
}


def poll(bot_id: int, owner: Heartbeat) -> None:
    """Returns when the lease is lost or the bot is removed."""
    held = Bot.objects.filter(pk=bot_id, owner=owner.pk).select_related("destination__secret")
    failures = 0
    while bot := held.first():
        try:
            with closing(Api(bot.api_url, vault.reveal(bot.destination.secret))) as api:
                offset = None
                while held.exists():
                    # A first poll is not held, so that the page soon shows that the trouble is over.
                    offset = _round(bot, api, offset, 0 if failures or bot.problem else POLL_SECONDS)
                    failures = 0
                    _report(bot, "")
        except Failed as error:
            wait, status = (error.wait, error.status) if isinstance(error, Refused) else (0, 0)
            failures += 1
            if failures >= LASTING_ATTEMPTS:
                _report(bot, f"{error}{ADVICE.get(status, '')}")
            time.sleep(wait or WAITS[min(failures, len(WAITS)) - 1])


def _round(bot: Bot, api: Api, offset: int | None, seconds: int) -> int | None:
    """Returns the offset that confirms what was handled.

    It is used once and never stored: after a quiet week Telegram numbers its updates afresh.
    """
    began = time.monotonic()
    batch: list[dict[str, Any]] = api.call(
        "getUpdates", offset=offset, timeout=seconds, allowed_updates=["message", "callback_query"]
    )
    for update in batch:
        if toast := updates.handle(bot.pk, update):
            # It only ends the button's spinner. The card's edit goes through the outbox.
            with suppress(Refused):
                text = Truncator(toast).chars(LONGEST_TOAST)[:LONGEST_TOAST]
                api.call("answerCallbackQuery", callback_query_id=update["callback_query"]["id"], text=text)
    if batch:
        return int(batch[-1]["update_id"]) + 1
    if seconds:
        time.sleep(max(SHORTEST_EMPTY_POLL - (time.monotonic() - began), 0))
    return None


def _report(bot: Bot, problem: str) -> None:
    if bot.problem != problem:
        bot.problem = problem
        Bot.objects.filter(pk=bot.pk).update(problem=problem)
        wakeups.after_commit(wakeups.PAGES)


def prune() -> int:
    old = BotUpdate.objects.filter(created_at__lt=timezone.now() - REMEMBERED)
    return batches.delete(old.exclude(run__status__in=Run.OPEN))

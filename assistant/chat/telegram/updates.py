"""Acts on what arrives from Telegram: once, and only from the paired chat."""

import logging
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DatabaseError, transaction

from assistant.chat.delivery import outbox
from assistant.chat.telegram import answers, bots
from assistant.errors import Failed, sentences
from assistant.models import Bot

logger = logging.getLogger(__name__)


@transaction.atomic
def handle(bot_id: int, update: dict[str, Any]) -> str:
    """Returns what to tell whoever pressed a button. Nothing for a stranger, or a message."""
    bot = Bot.objects.select_for_update().filter(pk=bot_id).first()
    press = update.get("callback_query") or {}
    message = press.get("message") or update.get("message") or {}
    chat, sender = message.get("chat", {}), (press or message).get("from", {})
    # In a private chat the two ids are the same.
    if not bot or chat.get("type") != "private" or chat.get("id") != sender.get("id"):
        return ""
    text = message.get("text", "")
    pairs = not press and bots.is_code(bot, text)
    if not (pairs or chat["id"] == bot.chat_id):
        return ""
    record, is_new = bot.updates.get_or_create(number=update["update_id"])
    if not is_new:
        return "Done already." if press else ""
    try:
        with transaction.atomic():
            if pairs:
                name = f"@{sender['username']}" if "username" in sender else sender.get("first_name", "")
                bots.pair(bot, chat["id"], name)
            elif press:
                return answers.press(record, press.get("data", ""))
            else:
                answers.say(record, text, message.get("reply_to_message", {}).get("message_id"))
        return ""
    except ValidationError as error:
        problem = sentences(error)
    except Failed as error:
        problem = str(error)
    except DatabaseError:
        raise
    except Exception:  # Or Telegram would offer this update for ever, and none behind it.
        logger.exception("Telegram's update %s could not be handled.", record.number)
        problem = "Nightdesk could not handle that. Its log says why."
    if press:
        return problem
    outbox.add(bot.destination, text=problem)
    return ""

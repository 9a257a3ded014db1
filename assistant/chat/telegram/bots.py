"""Connecting the bot, and pairing it with one private chat."""

import hashlib
import re
import secrets
from contextlib import closing
from datetime import timedelta
from http import HTTPStatus

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import vault
from assistant.chat import replies
from assistant.chat.delivery import destinations, outbox, queue, web_call
from assistant.chat.delivery.letters import Refused
from assistant.chat.telegram.api import Api
from assistant.errors import Failed
from assistant.models import Bot, Conversation, Destination
from assistant.runtime import wakeups

CODE_LIFE = timedelta(minutes=15)
# Without the letters and digits that look alike. Twelve of them are 59 bits, which nobody can guess in time.
CODE_LETTERS, CODE_LENGTH = "ABCDEFGHJKMNPQRSTUVWXYZ23456789", 12
HELP = (
    "This chat is a window on Nightdesk's main conversation. Notices arrive here. Answer a question with "
    "its buttons or by replying to it. Other text goes to the assistant. Never send a secret here."
)


def current() -> Bot:
    if bot := Bot.objects.select_related("destination").first():
        return bot
    raise Failed(
        "No Telegram bot is connected. Connect one in Settings, or with `nightdesk telegram connect`."
    )


def connect(token: str, zone: str, api_url: str = "") -> str:
    """Check the token with Telegram and store it. Returns the pairing code."""
    token = token.strip().removeprefix("\ufeff").removeprefix("bot")
    if not re.fullmatch(r"\d{1,20}:[\w-]{8,200}", token, re.ASCII):
        raise ValidationError(
            "That is not a bot token. @BotFather gives one that looks like 123456:ABC-def…."
        )
    api_url = api_url.strip().rstrip("/") or Bot.OFFICIAL_URL
    web_call.clean_url(api_url, "The Bot API's address", 500)
    if bot := Bot.objects.first():
        raise ValidationError(f"{bot} is connected already. Remove it first.")
    try:
        with closing(Api(api_url, token)) as api:
            username = str(api.call("getMe")["username"])[:100]
    except Refused as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            raise ValidationError(
                "Telegram does not know that token. Copy it again from @BotFather."
            ) from error
        raise
    with transaction.atomic():
        destination = destinations.store(Destination.TELEGRAM, "Telegram, both ways", token)
        return new_code(Bot.objects.create(destination=destination, api_url=api_url, username=username), zone)


@transaction.atomic
def new_code(bot: Bot, zone: str) -> str:
    """It unpairs the present chat at once, which is what the owner of a lost phone needs."""
    code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
    expiry = timezone.now() + CODE_LIFE
    Bot.objects.filter(pk=bot.pk).update(
        chat_id=None, chat_name="", zone=zone, code_digest=_digest(code), code_expires_at=expiry
    )
    bot.destination.deliveries.all().delete()  # Their message ids and buttons belong to that chat.
    transaction.on_commit(queue.call_dispatcher)
    wakeups.after_commit(wakeups.PAGES)
    return code


def pairing_link(bot: Bot, code: str) -> str:
    return f"https://t.me/{bot.username}?start={code}"


def is_code(bot: Bot, text: str) -> bool:
    code = re.sub(r"[\s-]", "", text.upper()).removeprefix("/START")
    live = bool(bot.code_expires_at and bot.code_expires_at > timezone.now())
    return live and secrets.compare_digest(_digest(code), bot.code_digest)


def pair(bot: Bot, chat_id: int, name: str) -> None:
    """The caller has locked the bot's row, and checked the code."""
    bot.chat_id, bot.chat_name = chat_id, vault.redact(name)[:200]
    bot.code_digest, bot.code_expires_at = "", None
    bot.save(update_fields=["chat_id", "chat_name", "code_digest", "code_expires_at"])
    outbox.add(bot.destination, text=f"Paired. {HELP}")
    for pause in replies.waiting_in(Conversation.objects.main()):
        outbox.add_card([bot.destination], pause)
    wakeups.after_commit(wakeups.PAGES)


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()

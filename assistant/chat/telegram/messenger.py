"""Sends deliveries to the paired chat."""

from http import HTTPStatus

from assistant import vault
from assistant.chat.delivery.letters import Refused
from assistant.chat.telegram import cards
from assistant.chat.telegram.api import Api
from assistant.models import Bot, Delivery


class Messenger:
    def __init__(self, bot: Bot) -> None:
        self.bot = bot
        self.api = Api(bot.api_url, vault.reveal(bot.destination.secret))

    def send(self, delivery: Delivery) -> None:
        # Read each time, so that nothing more goes to a chat that has just been unpaired.
        chat_id = Bot.objects.filter(pk=self.bot.pk).values_list("chat_id", flat=True).first()
        if chat_id is None:
            raise Refused("No chat is paired with the bot yet. Send it the pairing code.")
        if not (card := delivery.closes):
            sent = self.api.call("sendMessage", chat_id=chat_id, **cards.message(delivery))
            delivery.message_id = sent["message_id"]
            return
        try:
            closed = cards.message(card, delivery.text)
            self.api.call("editMessageText", chat_id=chat_id, message_id=card.message_id, **closed)
        except Refused as error:
            # The user has deleted the card, or an earlier try has closed it.
            if error.status != HTTPStatus.BAD_REQUEST:
                raise

    def close(self) -> None:
        self.api.close()

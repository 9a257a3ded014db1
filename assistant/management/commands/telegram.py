from argparse import ArgumentParser
from typing import Any

from assistant import wording, zones
from assistant.chat.delivery import destinations
from assistant.chat.telegram import bots
from assistant.management import base
from assistant.models import Bot


def describe(bot: Bot) -> dict[str, Any]:
    return {
        "bot": str(bot),
        "api_url": bot.api_url,
        "paired": bot.chat_id is not None,
        "chat": bot.chat_name,
        "problem": bot.problem,
    }


class Command(base.Command):
    help = "Read notices and answer pauses in Telegram, through a bot of your own."
    example = "nightdesk telegram connect < token.txt"

    def add_arguments(self, parser: ArgumentParser) -> None:
        connect = self.subcommand(self.do_connect, self.example)
        connect.add_argument("--api-url", default="", metavar="URL", help=f"default: {Bot.OFFICIAL_URL}")
        for action in (self.do_pair, self.do_show, self.do_remove):
            self.subcommand(action)

    def do_connect(self, api_url: str) -> None:
        """Store the bot token on standard input, and print a pairing code."""
        self._show_code(bots.connect(base.read_secret("Bot token: "), zones.machine(), api_url))

    def do_pair(self) -> None:
        """Unpair the present chat, and print a new pairing code."""
        self._show_code(bots.new_code(bots.current(), zones.machine()))

    def do_show(self) -> None:
        """Show the bot and its chat."""
        self.emit(describe(bots.current()))

    def do_remove(self) -> None:
        """Forget the bot and its token."""
        bot = bots.current()
        self.emit({"bot": str(bot)}, destinations.remove(bot.destination))

    def _show_code(self, code: str) -> None:
        bot = bots.current()
        link, life = bots.pairing_link(bot, code), wording.duration(bots.CODE_LIFE)
        text = f"Within {life}, send {bot} the code {code} in a private chat, or open {link}"
        self.emit(describe(bot) | {"code": code, "link": link}, text)
        self.warn_if_unserved()

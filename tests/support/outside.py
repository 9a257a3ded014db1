"""Fixtures for what lies outside Nightdesk: a webhook and a Telegram bot."""

import pytest

from assistant.chat.delivery import destinations, dispatcher, queue
from assistant.chat.telegram import bots, poller
from assistant.models import Destination
from assistant.runtime import wakeups
from tests.support.bot_server import TOKEN, BotServer
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer


@pytest.fixture
def hook():
    with WebhookServer() as server:
        yield server


@pytest.fixture
def bot_api():
    with BotServer() as server:
        yield server


@pytest.fixture
def unpaired(desk, bot_api, monkeypatch):
    """The scripted Bot API, which the real dispatcher is polling. `code` pairs it."""
    monkeypatch.setattr(poller, "WAITS", (0.01,))
    monkeypatch.setattr(poller, "SHORTEST_EMPTY_POLL", 0.01)
    bot_api.code = bots.connect(f" {TOKEN}\r\n", "UTC", bot_api.url)
    thread = queue.in_thread("outbox", dispatcher.serve)
    yield bot_api
    for each in Destination.objects.all():
        destinations.remove(each)  # In one transaction, as the dispatcher may be closing a card.
    bot_api.hang_up()
    wait_for(lambda: not (wakeups.send(wakeups.OUTBOX) or thread.is_alive()))


@pytest.fixture
def telegram(unpaired):
    unpaired.says(f"/start {unpaired.code}")
    unpaired.shown("Paired.")
    return unpaired

"""The socket that keeps a page up to date."""

import asyncio
import json
import logging
import time
from contextlib import suppress

from asgiref.sync import sync_to_async
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.core.signing import BadSignature
from django.db import connections
from django.utils import timezone

from assistant.runtime import wakeups
from assistant.site import access
from assistant.web import browser, live

logger = logging.getLogger(__name__)

# The page's script reloads on the first of these, and htmx reconnects on the second.
SIGNED_OUT, FAULT, BAD_GREETING = 4401, 1011, 4400
# After drawing, a page rests this many times as long, so that busy runs keep most of the processor.
REST = 3


class Bell:
    """Passes the wake-ups of this process on to its open pages."""

    def __init__(self) -> None:
        self.pages: set[asyncio.Event] = set()

    def add(self, changed: asyncio.Event) -> None:
        if not self.pages:
            self.listener = wakeups.Listener(wakeups.PAGES)
            asyncio.get_running_loop().add_reader(self.listener.pipe, self._ring)
        self.pages.add(changed)

    def remove(self, changed: asyncio.Event) -> None:
        self.pages.remove(changed)
        if not self.pages:
            asyncio.get_running_loop().remove_reader(self.listener.pipe)
            self.listener.close()

    def _ring(self) -> None:
        self.listener.wait(0)
        for changed in self.pages:
            changed.set()


bell = Bell()


class PageConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    following: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        ours = access.is_own_page(headers.get(b"host", ""), headers.get(b"origin", ""))
        if ours and await database_sync_to_async(access.is_signed_in)(self.scope["cookies"]):
            await self.accept()
        else:
            await self.close()

    async def receive(self, text_data: str = "", bytes_data: bytes = b"") -> None:
        """Take the page's one message, which says what it is and what it shows."""
        if self.following:
            return
        try:
            hello = json.loads(text_data)
            shown = [live.Shown(*map(str, each)) for each in hello["shown"]]
            follower = live.Follower(hello["page"], shown, int(hello["cursor"]))
        except (ValueError, LookupError, TypeError, BadSignature):
            await self.close(BAD_GREETING)
        else:
            self.following = asyncio.create_task(self._follow(follower))

    async def disconnect(self, code: int) -> None:
        if self.following:
            self.following.cancel()

    async def _follow(self, follower: live.Follower) -> None:
        bell.add(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                began = time.monotonic()
                # Not Channels' wrapper, which would connect to the database anew for each drawing.
                changes = await sync_to_async(self._changes)(follower)
                if changes is None:
                    await self.close(SIGNED_OUT)
                    return
                if changes:
                    await self.send(changes)
                await asyncio.sleep(min(REST * (time.monotonic() - began), wakeups.SLOW_POLL))
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), wakeups.SLOW_POLL)
        except OSError:
            pass  # The browser left in the middle of a message.
        except Exception:
            # Closed, so that the page does not look live when it is not.
            logger.exception("A page could not be updated.")
            await sync_to_async(connections.close_all)()
            await self.close(FAULT)
        finally:
            bell.remove(changed)

    def _changes(self, follower: live.Follower) -> str | None:
        if not access.is_signed_in(self.scope["cookies"]):
            return None
        with timezone.override(browser.zone(self.scope["cookies"])):
            return follower.catch_up()

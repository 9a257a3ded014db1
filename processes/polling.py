"""How a tool waits for the database without blocking the loop that all runs share."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import connection

T = TypeVar("T")


async def off_loop(work: Callable[[], T]) -> T:
    def call() -> T:
        try:
            return work()
        finally:
            connection.close()

    return await asyncio.to_thread(call)


async def until(condition: Callable[[], bool], seconds: float = float("inf")) -> None:
    """Looks less often as time goes on, and holds no thread in between."""
    began = time.monotonic()
    while not await off_loop(condition) and (waited := time.monotonic() - began) < seconds:
        await asyncio.sleep(min(0.01 + waited / 10, 0.5))

"""Tests a profile with a real call."""

import asyncio
import time
from dataclasses import dataclass, field

import httpx2
from pydantic_ai import ModelRequest

from assistant import profiles, vault
from assistant.agent import providers
from assistant.errors import Failed
from assistant.models import Profile

PATIENCE_SECONDS = 60


@dataclass
class Checkup:
    name: str
    ok: bool = False
    reply: str = ""
    error: str = ""
    seconds: float = 0
    models: list[str] = field(default_factory=list)


def check(profile: Profile) -> Checkup:
    endpoint = providers.Endpoint.of(profile)
    redact = vault.redactor()
    checkup = asyncio.run(_check(Checkup(profile.name), endpoint))
    checkup.reply, checkup.models = redact(checkup.reply), [redact(name) for name in checkup.models]
    profiles.note_problem(profile, checkup.error)
    return checkup


async def _check(checkup: Checkup, endpoint: providers.Endpoint) -> Checkup:
    await providers.ready(endpoint)  # So that the imports are not timed.
    question = [ModelRequest.user_text_prompt("Reply with the one word: ready")]
    began = time.monotonic()
    try:
        async with asyncio.timeout(PATIENCE_SECONDS), providers.streaming(endpoint, question) as stream:
            async for _ in stream:
                pass
        providers.require_whole(response := stream.get())
        checkup.ok, checkup.reply = True, response.text or ""
    except Failed as error:
        checkup.error = str(error)
    except TimeoutError:
        checkup.error = f"{endpoint.url} gave no whole reply in {PATIENCE_SECONDS} seconds."
    except providers.ERRORS as error:
        checkup.error = providers.explain(error, endpoint)
    checkup.seconds = round(time.monotonic() - began, 2)
    checkup.models = await _models(endpoint)
    await providers.disconnect()
    return checkup


async def _models(endpoint: providers.Endpoint) -> list[str]:
    """The server's models, or none if it does not list them."""
    path, rows, name = "/models", "data", "id"
    headers = {"Authorization": f"Bearer {endpoint.key}"}
    if endpoint.provider == Profile.Provider.ANTHROPIC:
        path, headers = (
            "/v1/models?limit=1000",
            {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"},
        )
    if endpoint.provider == Profile.Provider.GOOGLE:
        path, rows, name = "/v1beta/models?pageSize=1000", "models", "name"
        headers = {"x-goog-api-key": endpoint.key}
    try:
        response = await providers.http_client().get(endpoint.url + path, headers=headers, timeout=10)
        return sorted(
            str(row[name]).removeprefix("models/") for row in response.raise_for_status().json()[rows]
        )
    except (httpx2.HTTPError, ValueError, LookupError, TypeError):
        return []

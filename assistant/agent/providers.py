"""Turns a profile into a pydantic-ai model, and its failures into sentences."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache

import httpx2
from pydantic_ai import ModelMessage, ModelResponse, exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from assistant import vault
from assistant.errors import Failed
from assistant.models import Profile
from assistant.redaction import Redactor

# The vendors' clients take keys, headers and addresses from these, and would send them to any server.
for _name in [
    name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_"))
]:
    del os.environ[_name]
os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")

LONGEST_LINE = 4_000_000  # of an event stream, in bytes
# On the monotonic clock. A request is held at the last step, so that it is wholly built by its due time.
send_at = ContextVar("send_at", default=0.0)


class BrokeOff(exceptions.ModelConnectionError):
    """The stream ended with no sign that the reply was whole."""


PASSING = (
    exceptions.ModelRateLimitError,
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelConnectionError,
)
EXPLANATIONS = (
    (BrokeOff, "The reply from {server} broke off, or was not a model's. Check the server and the address."),
    (exceptions.ModelAuthenticationError, "{server} refused the key. Enter a new one in the profile."),
    (exceptions.ModelNotFoundError, "{server} has no model “{model}”, or the address is wrong. Check both."),
    (exceptions.ModelQuotaExceededError, "The account at {server} is out of credit or quota."),
    (exceptions.ModelRateLimitError, "{server} is limiting requests."),
    (exceptions.ModelContextWindowExceededError, "The request is too long for “{model}”."),
    (exceptions.ModelTimeoutError, "{server} did not answer in time."),
    (exceptions.ModelConnectionError, "The connection to {server} failed. Check that it is running there."),
    (exceptions.ModelRequestRejectedError, "{server} refused the request."),
    (exceptions.ModelHTTPError, "{server} answered with an error."),
    (Exception, "{server} did not answer as a model server does. Check the address and the provider."),
)
# What the library and the vendors' clients raise for a server's faults.
ERRORS = (exceptions.AgentRunError, httpx2.HTTPError)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    url: str
    model: str
    key: str = field(repr=False)

    @classmethod
    def of(cls, profile: Profile, model: str = "") -> "Endpoint":
        # Never blank, or a client would go looking for credentials of its own.
        key = vault.reveal(profile.key) if profile.key else "none"
        return cls(profile.provider, profile.url, model or profile.model, key)

    @property
    def settings(self) -> ModelSettings:
        """Retries are ours, so that the transcript shows them."""
        if self.provider == Profile.Provider.ANTHROPIC:  # The others cache a prompt unasked.
            return {"max_retries": 0, "cache": True}
        return {} if self.provider == Profile.Provider.GOOGLE else {"max_retries": 0}


class ShortLines(httpx2.AsyncByteStream):
    """The vendors' clients would keep a line that never ends until memory ran out."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self.stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        length = 0
        async for data in self.stream:
            length = len(data) + (0 if b"\n" in data else length)
            if length > LONGEST_LINE:
                raise Failed(f"A line of the model's reply passed {LONGEST_LINE:,} bytes without ending.")
            yield data

    async def aclose(self) -> None:
        await self.stream.aclose()


async def until_due(request: httpx2.Request | None = None) -> None:
    if (seconds := send_at.get() - time.monotonic()) > 0:
        await asyncio.sleep(seconds)


async def _limit_lines(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = ShortLines(response.stream)


@cache
def http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(600, connect=10),  # Slow local models need the long read.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20),
        follow_redirects=False,  # Or a key could be led to another server.
        # A proxy would see the key and the prompt, and could not reach this machine anyway.
        mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
        event_hooks={"request": [until_due], "response": [_limit_lines]},
    )


_models: dict[Endpoint, asyncio.Future[Model]] = {}


async def ready(endpoint: Endpoint) -> Model:
    """The endpoint's model. It is built once, off the event loop, which the imports would stall."""
    if endpoint not in _models:
        _models[endpoint] = asyncio.ensure_future(asyncio.to_thread(_connect, endpoint))
    return await asyncio.shield(_models[endpoint])


@asynccontextmanager
async def streaming(
    endpoint: Endpoint, messages: Sequence[ModelMessage], parameters: ModelRequestParameters | None = None
) -> AsyncIterator[StreamedResponse]:
    """A reply as it arrives. Read it to its end."""
    model = await ready(endpoint)
    try:
        async with model_request_stream(
            model, messages, model_settings=endpoint.settings, model_request_parameters=parameters
        ) as stream:
            yield stream
            response = stream.get()
    except (AttributeError, TypeError, ValueError) as error:  # How the clients meet JSON of another shape.
        raise exceptions.UnexpectedModelBehavior(str(error)) from error
    except exceptions.ModelConnectionError as error:
        if "finish_reason" not in error.message:
            raise
        raise BrokeOff(endpoint.model, "It has no end mark.") from error
    if response.finish_reason == "error" or response.state != "complete":
        raise BrokeOff(endpoint.model, "It has no end mark.")


async def disconnect() -> None:
    """Clients belong to one event loop, so they go with it."""
    _models.clear()
    await http_client().aclose()
    http_client.cache_clear()


def _connect(endpoint: Endpoint) -> Model:
    """Each provider's client takes a second or more to import, so only the one in use is."""
    name, url, key, client = endpoint.model, endpoint.url, endpoint.key, http_client()
    if endpoint.provider == Profile.Provider.ANTHROPIC:
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(name, provider=AnthropicProvider(base_url=url, api_key=key, http_client=client))
    if endpoint.provider == Profile.Provider.GOOGLE:
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(name, provider=GoogleProvider(base_url=url, api_key=key, http_client=client))

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    # Without this, a stream that breaks off counts as a whole reply.
    strict = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    if endpoint.provider == Profile.Provider.COMPATIBLE:
        compatible = OpenAICompatibleProvider("compatible", base_url=url, api_key=key, http_client=client)
        return OpenAIChatModel(name, provider=compatible, profile=strict)
    provider = OpenAIProvider(base_url=url, api_key=key, http_client=client)
    if url == Profile.OFFICIAL_URLS[Profile.Provider.OPENAI]:
        return OpenAIResponsesModel(name, provider=provider)
    return OpenAIChatModel(name, provider=provider, profile=strict)  # Proxies seldom offer the Responses API.


def require_whole(response: ModelResponse) -> None:
    """Raise Failed for a reply that must not pass as an answer."""
    if response.finish_reason == "length":
        raise Failed("The model's reply was cut off at its length limit.")
    if response.finish_reason == "content_filter":
        raise Failed("The provider's content filter stopped the reply.")
    if not response.tool_calls and not (response.text or "").strip():
        raise Failed("The model's reply was empty: no text and no tool call.")


def explain(error: Exception, endpoint: Endpoint) -> str:
    """The cause and the next step, then the server's own words."""
    template = next(text for kind, text in EXPLANATIONS if isinstance(error, kind))
    said = getattr(error, "body", None) or str(error)
    while isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
        said = inner
    status = f"HTTP {error.status_code}: " if isinstance(error, exceptions.ModelHTTPError) else ""
    words = " ".join(Redactor.latest(str(said)).split())  # Before the cut, which could halve a key.
    return f"{template.format(server=endpoint.url, model=endpoint.model)} ({status}{words[:400]})"


def rejects_profile(error: Exception) -> bool:
    """Whether every run on this profile would fail alike."""
    return isinstance(error, exceptions.ModelAuthenticationError | exceptions.ModelQuotaExceededError)

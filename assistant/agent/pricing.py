"""What a reply cost."""

from contextlib import suppress
from decimal import Decimal

from pydantic_ai import ModelResponse

from assistant import costs
from assistant.agent.providers import Endpoint
from assistant.models import Profile


def cost_of(response: ModelResponse, endpoint: Endpoint) -> Decimal | None:
    """In US dollars. None if the price, or the number of tokens, is not known."""
    usage = response.usage
    if not (usage.input_tokens or usage.output_tokens):
        return None
    if price := costs.price_of(endpoint.model):
        return (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1_000_000
    # The same model costs something else, or nothing, on another server.
    if endpoint.url == Profile.OFFICIAL_URLS.get(endpoint.provider):
        with suppress(LookupError, ValueError):
            return response.cost().total_price
    return None

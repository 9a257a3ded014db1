"""The Bot API."""

from typing import Any

from assistant import vault
from assistant.chat.delivery import web_call
from assistant.chat.delivery.letters import Refused

LONGEST_TEXT = 4096
LONGEST_TOAST = 200


def size(text: str) -> int:
    """In UTF-16 code units, as Telegram counts offsets. An emoji is two."""
    return len(text.encode("utf-16-le")) // 2


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token
        self.client = web_call.client()

    def call(self, method: str, **parameters: Any) -> Any:
        response = web_call.request(
            self.client,
            "POST",
            f"{self.url}/bot{self.token}/{method}",
            json={name: value for name, value in parameters.items() if value is not None},
            timeout=web_call.TIMEOUT_SECONDS + parameters.get("timeout", 0),
        )
        status = response.status_code
        try:
            reply = response.json()
            if reply["ok"]:
                return reply["result"]
            wait = float(reply.get("parameters", {}).get("retry_after", 0))
            said = vault.redact(str(reply["description"]).replace(self.token, "…"))[:300]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Refused(f"{self.url} did not answer as the Bot API does (status {status}).") from None
        raise Refused(f"Telegram answered {status}: {said}", wait=wait, status=status)

    def close(self) -> None:
        self.client.close()

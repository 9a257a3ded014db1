"""HTTP for the Bot API and the heartbeat URL. Both have a secret in the URL, so no error may quote it."""

from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator

from assistant.chat.delivery.letters import Refused

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx2

TIMEOUT_SECONDS = 15.0


class _AnyHost(URLValidator):
    """Django's own refuses a host with no dot, such as a container's name."""

    regex = r"^https?://[^\s/?#]+\S*\Z"


def clean_url(text: str, what: str, longest: int) -> str:
    url = text.strip()
    if len(url) > longest:
        raise ValidationError(f"{what} may have up to {longest:,} characters.")
    message = f"{what} must be one whole address that starts with https:// or http://."
    _AnyHost(["http", "https"], message=message)(url)
    if not url.isprintable():
        raise ValidationError(message)
    return url


@cache
def _trust() -> "SSLContext":
    """Loading the certificates takes longer than all the rest of a message to Telegram."""
    import httpx2

    return httpx2.create_ssl_context()


def client() -> "httpx2.Client":
    import httpx2

    return httpx2.Client(verify=_trust(), timeout=TIMEOUT_SECONDS, headers={"User-Agent": "Nightdesk"})


def request(through: "httpx2.Client", method: str, url: str, **options: Any) -> "httpx2.Response":
    import httpx2

    host = urlsplit(url).hostname
    try:
        return through.request(method, url, **options)
    except httpx2.TimeoutException:
        raise Refused(f"{host} did not answer in time.") from None
    except httpx2.ConnectError as error:
        raise Refused(f"{host} cannot be reached: {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise Refused(f"The call to {host} failed ({type(error).__name__}).") from None

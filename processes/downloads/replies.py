"""What a server's response proves, and what its failures mean."""

import re
import ssl
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
from django.utils import timezone

from assistant.errors import Failed

PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504}
LONGEST_RETRY_AFTER = 3600
LARGEST_SIZE = 2**63 - 1  # that a database stores


class Passing(Failed):
    """A fault that another try may not meet."""

    def __init__(self, text: str, *, wait: float = 0, offline: bool = False) -> None:
        super().__init__(text)
        self.wait, self.offline = wait, offline


def require_file(response: httpx2.Response) -> None:
    if response.status_code in (200, 203):
        return
    text = (
        f"The server answered {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}"
    )
    if response.status_code in PASSING_STATUSES:
        raise Passing(f"{text.strip()}.", wait=min(_retry_after(response), LONGEST_RETRY_AFTER))
    raise Failed(f"{text.strip()}.")


def _retry_after(response: httpx2.Response) -> float:
    text = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError):
        return (
            int(text) if text.isdecimal() else (parsedate_to_datetime(text) - timezone.now()).total_seconds()
        )
    return 0


def needs_unpacking(response: httpx2.Response, name: str) -> bool:
    """Compression is never asked for, but some servers use it anyway."""
    codings = {each.strip() for each in response.headers.get("Content-Encoding", "").lower().split(",")}
    if unknown := codings & {"br", "zstd", "compress"}:
        raise Failed(f"The server compressed the file with {unknown.pop()}, though it was asked not to.")
    # Servers label an archive this way too, and its published checksum is of the packed bytes.
    if codings == {"gzip"} and name.lower().endswith((".gz", ".tgz")):
        return False
    return bool(codings & {"gzip", "deflate"})


def length(response: httpx2.Response) -> int | None:
    text = response.headers.get("Content-Length", "")
    declared = text.isdecimal() and "Transfer-Encoding" not in response.headers
    return min(int(text), LARGEST_SIZE) if declared else None


def validator(response: httpx2.Response) -> str:
    """What names this exact version of the file, if anything does."""
    if (tag := response.headers.get("ETag", "")).startswith('"') and tag.isascii():
        return tag
    modified = response.headers.get("Last-Modified", "")
    with suppress(ValueError, TypeError):
        # A file that was sent in the second it was written may change again under the same date.
        if parsedate_to_datetime(modified) < parsedate_to_datetime(response.headers.get("Date", "")):
            return modified if modified.isascii() else ""
    return ""


def continues(response: httpx2.Response, offset: int, size: int | None, version: str) -> int | None:
    """The whole size, if the response is the same version from that offset on. Some ignore If-Range."""
    span = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", response.headers.get("Content-Range", ""))
    same = version in (response.headers.get("ETag"), response.headers.get("Last-Modified"))
    if response.status_code == 206 and span and same and int(span[1]) == offset:
        return int(span[2]) if size in (None, int(span[2])) else None
    return None


def explain(error: httpx2.HTTPError) -> Failed:
    host, detail = error.request.url.netloc.decode(), re.sub(r"^\[.*?\] ", "", str(error)).rstrip(".")
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return Failed(f"The certificate of {host} is not trusted: {detail}.")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Passing(f"Could not connect to {host}: {detail}.", offline=True)
    if isinstance(error, httpx2.TimeoutException):
        return Passing(f"{host} stopped sending.")
    if isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError | httpx2.DecodingError):
        return Passing(f"The transfer from {host} broke off: {detail}.")
    return Failed(f"The request could not be made: {detail}.")

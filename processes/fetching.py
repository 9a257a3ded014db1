"""The tool that fetches a page as readable text."""

import asyncio
import time

import httpx2
import nh3
from pydantic import Field, PrivateAttr

from assistant.agent.tool import Job, Tool, ToolError, approval, page
from assistant.models import Call, Pause
from processes import addresses
from processes.downloads import inputs
from processes.guarded_transport import PORTS, GuardedTransport

LARGEST_PAGE = 2_000_000
MOST_REDIRECTS = 10
PATIENCE_SECONDS = 30
TEXT_TYPES = ("text/", "json", "xml", "javascript", "yaml")
BAD_ADDRESS = (httpx2.InvalidURL, UnicodeError)  # The second is how a bad host name is refused.
UNREAD_TAGS = {"script", "style", "noscript", "svg", "template", "iframe"}


class FetchUrl(Tool):
    """Get a web page as text."""

    name = "fetch_url"
    url: str
    offset: int = Field(0, ge=0)
    _asked: httpx2.URL = PrivateAttr()

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.FETCH, self.url

    def needs(self, job: Job) -> Pause | None:
        try:
            url = self._asked = httpx2.URL(inputs.url(self.url))
            if _is_granted(url, job) or self._reads_on(job):
                return None
        except BAD_ADDRESS as error:
            raise ToolError(f"That is not a usable address: {error}") from error
        where = " It is on this machine or a private network." if addresses.reads_as_local(url.host) else ""
        return approval(f"Fetch this page?{where}", str(url), always=[_grant(url)])

    def _reads_on(self, job: Job) -> bool:
        """An approval covers the rest of a page that was cut. A grant that has been revoked does not."""
        earlier = Call.objects.filter(
            step__run=job.run,
            tool=self.name,
            subject=self.url,
            state=Call.State.DONE,
            pauses__status=Pause.Status.APPROVED,
            pauses__answer="",  # "Always" became a grant.
            result__contains="Read on with offset=",
        )
        return bool(self.offset) and earlier.exists()

    async def perform(self, job: Job) -> str:
        try:
            response, body = await asyncio.to_thread(self._get, job)
        except (httpx2.HTTPError, *BAD_ADDRESS) as error:
            raise ToolError(f"It could not be fetched: {str(error) or type(error).__name__}") from error
        text = page(job.redact(await asyncio.to_thread(_readable, response, body)), self.offset)
        cut = f" Only its first {LARGEST_PAGE // 1_000_000} MB were read." if len(body) > LARGEST_PAGE else ""
        said = f"HTTP {response.status_code} from {response.url}.{cut}\n{text}"
        if response.is_error:
            raise ToolError(said)
        return said

    def _get(self, job: Job) -> tuple[httpx2.Response, bytes]:
        asked = url = self._asked
        # An approval reaches a local address only if its card said so.
        held = job.grants | ({_grant(asked)} if addresses.reads_as_local(asked.host) else set())
        deadline = time.monotonic() + PATIENCE_SECONDS
        transport = GuardedTransport(lambda: held)
        with httpx2.Client(transport=transport, timeout=PATIENCE_SECONDS / 2) as client:
            for _ in range(MOST_REDIRECTS + 1):
                with client.stream("GET", url, headers={"User-Agent": "Nightdesk"}) as response:
                    if not response.next_request:
                        return response, _body(response, deadline)
                    url = response.next_request.url
                if _site(url) != _site(asked) and not _is_granted(url, job):
                    raise PermissionError(f"Refused: it redirects to {url}, which no grant covers.")
        raise ToolError(f"It redirects more than {MOST_REDIRECTS} times.")


def _grant(url: httpx2.URL) -> str:
    return f"web:{addresses.clean_host(str(url))}"


def _site(url: httpx2.URL) -> tuple[str, int | None]:
    return url.host.removeprefix("www."), url.port


def _is_granted(url: httpx2.URL, job: Job) -> bool:
    if addresses.is_named(url.raw_host.decode(), url.port or PORTS.get(url.scheme, 0), job.grants):
        return True
    return "network" in job.grants and not addresses.reads_as_local(url.host)


def _body(response: httpx2.Response, deadline: float) -> bytes:
    kind = response.headers.get("Content-Type", "text/plain").lower()
    if not any(each in kind for each in TEXT_TYPES):
        raise ToolError(f"HTTP {response.status_code}: it is {kind}, not text. It would need a download.")
    body = bytearray()
    for data in response.iter_bytes():
        body += data
        if len(body) > LARGEST_PAGE:
            break
        if time.monotonic() > deadline:
            raise ToolError(f"It had not all arrived after {PATIENCE_SECONDS} seconds.")
    return bytes(body[: LARGEST_PAGE + 1])


def _readable(response: httpx2.Response, body: bytes) -> str:
    try:
        text = body.decode(response.encoding or "utf-8", errors="replace")
    except (LookupError, UnicodeError):  # Python knows codecs, such as base64, that are no character set.
        text = body.decode(errors="replace")
    if "html" not in response.headers.get("Content-Type", "").lower():
        return text
    from markdownify import markdownify  # With its parser it costs memory that most runs never need.

    html = nh3.clean(text, clean_content_tags=UNREAD_TAGS, link_rel=None)
    try:
        # No escapes, which would also hide a secret from redaction.
        return markdownify(
            html, heading_style="ATX", strip=["img"], escape_asterisks=False, escape_underscores=False
        )
    except RecursionError as error:
        raise ToolError("The page is nested too deeply to read.") from error

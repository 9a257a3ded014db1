"""What every way of sending shares: the link, the cut, and how a refusal is reported."""

from bisect import bisect_right
from collections.abc import Callable

from django.conf import settings

from assistant.errors import Failed
from assistant.models import Delivery

CUT = "… [cut: the rest is in Nightdesk]"


class Refused(Failed):
    """The message did not go. `wait` is the seconds that the service asked for, and `status` its HTTP one."""

    def __init__(self, message: str, *, wait: float = 0, status: int = 0) -> None:
        super().__init__(message)
        self.wait, self.status = wait, status


def link(delivery: Delivery) -> str:
    """Only with a public URL: a loopback address means nothing on a phone."""
    if not (settings.PUBLIC_URL and delivery.heading):
        return ""
    return f"{settings.PUBLIC_URL}{delivery.run.get_absolute_url() if delivery.run else '/'}"


def fit(text: str, tail: str, room: int, size: Callable[[str], int]) -> str:
    """The text and its tail within `room`. The text gives way, unless that would leave almost none of it."""
    tail = tail and f"\n\n{tail}"
    if size(text + tail) <= room:
        return text + tail
    ending = next((each for each in (CUT + tail, "…" + tail) if size(each) <= room * 2 // 3), "…")
    if ending == "…" and size(text) <= room:
        return text
    lengths = range(min(len(text), room) + 1)
    kept = bisect_right(lengths, room - size(ending), key=lambda length: size(text[:length])) - 1
    return text[: max(kept, 0)].rstrip() + ending

"""The only code that imports Apprise. As a script, its memory leaves with it and a hang can be ended.

It reads lines of JSON and answers each: first a URL, then any number of messages.
"""

import json
import logging
import sys
from typing import Any

import apprise


class Complaints(logging.Handler):
    """Apprise gives its reasons only to the log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(record.getMessage())

    def take(self) -> str:
        lines, self.lines = self.lines, []
        return " ".join(dict.fromkeys(lines)) or "Apprise gave no reason."


def answer(**reply: Any) -> None:
    print(json.dumps(reply), file=sys.__stdout__, flush=True)


def load(url: str) -> Any:
    """The service for a URL, with Nightdesk's defaults where the URL sets none. None if it is not usable."""
    # With no images, so that no message makes a phone fetch Apprise's logo.
    asset = apprise.AppriseAsset(
        app_id="Nightdesk", app_desc="Nightdesk", app_url="", image_url_mask="", image_url_logo=""
    )
    service: Any = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        return None
    if "overflow=" not in url.lower():
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if service.service_name == "Discord" and "parse=" not in url.lower():
        service.parse = False  # Or “@everyone” in a result would call everyone.
    return service


def main() -> None:
    sys.stdout = sys.stderr  # A plugin that prints must not be taken for an answer.
    logging.getLogger("apprise").addHandler(complaints := Complaints())
    if (service := load(json.loads(input()))) is None:
        answer(error=complaints.take())
        return
    # The parent cuts first, since Apprise would lose the link and not say that it had cut.
    cuts = service.overflow_mode == apprise.OverflowMode.TRUNCATE
    answer(
        service=str(service.service_name),
        limit=service.body_maxlen - service.body_reserved if cuts else sys.maxsize,
        in_bytes=service.maxlen_in_bytes,
        title_counts=service.title_maxlen <= 0 or service.overflow_amalgamate_title,
    )
    sender = apprise.Apprise(service)
    for line in sys.stdin:
        complaints.take()
        sent = sender.notify(**json.loads(line), body_format=apprise.NotifyFormat.TEXT)
        answer(error="" if sent else complaints.take(), alive=True)


if __name__ == "__main__":
    main()

import logging

from assistant import redaction


class RedactingFormatter(logging.Formatter):
    """A traceback may quote a header or a reply, so it is masked like any other output."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return redaction.Redactor.latest(super().format(record))

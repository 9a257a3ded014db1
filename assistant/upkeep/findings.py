from dataclasses import dataclass

OK, WARNING, FAILED = "ok", "warning", "failed"
START = "Start `nightdesk serve`. `nightdesk service` prints a unit that keeps it running."
RESTART = "Read the output of `serve` for the cause, then restart it."


@dataclass(frozen=True)
class Finding:
    """One line of `doctor`. Failed means that work which is set up will not be done."""

    name: str
    status: str
    detail: str
    mend: str = ""

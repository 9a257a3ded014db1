from dataclasses import dataclass

OK, WARNING, FAILED = "ok", "warning", "failed"


@dataclass(frozen=True)
class Finding:
    """One line of `doctor`. Failed means that work which is set up will not be done."""

    name: str
    status: str
    detail: str
    mend: str = ""

"""What a run really did, from its stored calls and never from the model's words."""

from dataclasses import dataclass

from django.db.models import Q

from assistant.models import Call, Run

State = Call.State
WORDS: dict[str, str] = {
    State.DONE: "done",
    State.FAILED: "failed",
    State.DENIED: "denied",
    State.REFUSED: "refused",
    State.UNCONFIRMED: "may have happened",
    State.INTENDED: "may have happened",
}
LONGEST_NOTE = 300


@dataclass(frozen=True)
class Receipt:
    kind: str
    subject: str
    status: str
    note: str
    files: list[str]


def of(run: Run) -> list[Receipt]:
    calls = Call.objects.filter(~Q(deed="") | Q(state=State.REFUSED), step__run=run, state__in=WORDS)
    return [_receipt(call, run) for call in calls.defer("arguments")]


def _receipt(call: Call, run: Run) -> Receipt:
    under_way = call.state == State.INTENDED and run.status == Run.Status.RUNNING
    # Of an MCP tool, the result's first line is the server's word and not ours.
    note = "" if (call.deed, call.state) == (Call.Deed.MCP, State.DONE) else call.result.partition("\n")[0]
    status = "running" if under_way else WORDS[call.state]
    return Receipt(call.deed or "call", call.subject or call.tool, status, note[:LONGEST_NOTE], call.files)

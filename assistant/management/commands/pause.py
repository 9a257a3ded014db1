from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from assistant import pauses
from assistant.agent import grants
from assistant.management import base, terminal
from assistant.models import Pause


def describe(pause: Pause) -> dict[str, Any]:
    return {
        "id": pause.pk,
        "run_id": pause.run_id,
        "title": pause.run.title,
        "kind": pause.kind,
        "status": pause.status,
        "prompt": pause.prompt,
        "detail": pause.detail,
        "choices": pause.choices,
        "always_allows": [grants.describe(name) for name in pause.grants],
        "answer": pause.answer,
        "created_at": pause.created_at,
        "expires_at": pause.expires_at,
    }


class Command(base.Command):
    help = "See what runs are waiting for, and let them go on."
    example = 'nightdesk pause answer 3 "Publish it on Monday"'

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.subcommand(self.do_list)
        answer = self.subcommand(self.do_answer, self.example)
        approve = self.subcommand(self.do_approve)
        deny = self.subcommand(self.do_deny, 'nightdesk pause deny 3 --note "Write it to drafts/"')
        for each in (answer, approve, deny):
            each.add_argument("pk", metavar="ID", type=int)
        answer.add_argument("text", help="- reads standard input, which keeps a secret out of shell history")
        approve.add_argument("--always", action="store_true", help="and do not ask this task again")
        deny.add_argument("--note", default="", help="tell the assistant why")

    def do_list(self) -> None:
        """List the open pauses."""
        pauses.expire_due(timezone.now())  # The clock may be down.
        rows = [describe(pause) for pause in Pause.objects.open().select_related("run")]
        # Not a table, which would cut short what the user is asked to approve.
        keys = ["id", "run_id", "title", "kind", "prompt", "detail", "choices", "always_allows", "expires_at"]
        self.emit(rows, "\n\n".join(terminal.fields(row, keys) for row in rows) or "Nothing is waiting.")

    def do_answer(self, pk: int, text: str) -> None:
        """Answer a question, or give a credential."""
        pause = base.find(Pause.objects.all(), pk)
        if text == "-":
            is_secret = pause.kind == Pause.Kind.CREDENTIAL
            text = base.read_secret(f"Value of {pause.subject}: ") if is_secret else base.read_stdin()
        pauses.answer(pause, text)
        self._report(pause)

    def do_approve(self, pk: int, always: bool) -> None:
        """Approve the call that a run asks to make."""
        pauses.approve(pause := base.find(Pause.objects.all(), pk), always=always)
        self._report(pause)

    def do_deny(self, pk: int, note: str) -> None:
        """Refuse. The run goes on without it."""
        pauses.deny(pause := base.find(Pause.objects.all(), pk), note)
        self._report(pause)

    def _report(self, pause: Pause) -> None:
        run = pause.run
        self.emit(describe(pause), f"Pause {pause.pk} is {pause.status}. Run {run.pk} is {run.status}.")
        self.warn_if_unserved()

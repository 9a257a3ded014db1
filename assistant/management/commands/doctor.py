from argparse import ArgumentParser
from dataclasses import asdict

from assistant import wording
from assistant.errors import Failed
from assistant.management import base, terminal
from assistant.upkeep import doctor
from assistant.upkeep.findings import FAILED, Finding


class Command(base.Command):
    help = "Check that unattended work can be done, and say how to mend what is wrong."
    example = "nightdesk doctor --send-test"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-calls", action="store_true", help="make no trial call to each profile")
        parser.add_argument("--send-test", action="store_true", help="send each destination a message")

    def handle(self, no_calls: bool, send_test: bool) -> None:
        findings = list(doctor.examine(call_profiles=not no_calls, send_test=send_test))
        failed = sum(finding.status == FAILED for finding in findings)
        self.emit({"ok": not failed, "checks": [asdict(each) for each in findings]}, _report(findings))
        if failed:
            raise Failed(f"{wording.counted(failed, 'check')} failed.")


def _report(findings: list[Finding]) -> str:
    return terminal.paragraphs(
        (f"{each.status:8} {each.name}", f"{each.detail}\nTo mend: {each.mend}" if each.mend else each.detail)
        for each in findings
    )

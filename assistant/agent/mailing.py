"""The tool that sends mail. The user confirms each one."""

import asyncio
import re
from email.utils import getaddresses

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import Field, PrivateAttr

from assistant import mail
from assistant.agent.tool import Job, Tool, ToolError, approval
from assistant.models import Call, Pause

MOST_RECIPIENTS = 20
# Python decodes one in a header, line breaks included, so the mail would not be the one that was shown.
ENCODED_WORD = re.compile(r"=\?[^?]*\?[bq]\?", re.IGNORECASE)


class SendEmail(Tool):
    """Send a plain-text email, once the user confirms it. Separate addresses by commas."""

    name = "send_email"
    has_side_effects = True
    to: str
    subject: str
    body: str = Field(max_length=100_000)
    _mailer: mail.Mailer = PrivateAttr()

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return "email" in job.grants

    @property
    def _subject(self) -> str:
        return " ".join(self.subject.split())

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.MAIL, f"“{self._subject}” to {self.to}"

    def _recipients(self) -> list[str]:
        found = [address for _, address in getaddresses([self.to.replace(";", ",").strip(", ")])]
        try:
            for address in found if found and self.to.strip().isprintable() else [""]:
                validate_email(address)
        except ValidationError as error:
            raise ToolError(f"“{self.to}” is not a list of email addresses.") from error
        if len(found) > MOST_RECIPIENTS:
            raise ToolError(f"One mail may have up to {MOST_RECIPIENTS} recipients.")
        return list(dict.fromkeys(found))

    def needs(self, job: Job) -> Pause:
        assert job.call
        self._mailer = mail.Mailer.load()
        to = ", ".join(self._recipients())
        if ENCODED_WORD.search(f"{to} {self._subject}"):
            raise ToolError("Write the subject and addresses as plain text, with no =?...?= encoding.")
        whole = f"From: {self._mailer.server.sender}\nTo: {to}\nSubject: {self._subject}\n\n{self.body}"
        sent = (Call.State.DONE, Call.State.UNCONFIRMED)
        if job.run.pauses.filter(detail=job.redact(whole), call__state__in=sent).exists():
            raise PermissionError("This run has sent this very mail already, so it is not sent again.")
        return approval(f"Send this mail to {to}?", whole)

    async def perform(self, job: Job) -> str:
        to = self._recipients()
        refused = await asyncio.to_thread(self._mailer.send, to, self._subject, self.body)
        taken = ", ".join(address for address in to if address not in refused)
        return f"The mail server took it for {taken}." + f" It refused {', '.join(refused)}." * bool(refused)

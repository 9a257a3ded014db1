from argparse import ArgumentParser
from typing import Any

from assistant import mail
from assistant.errors import Failed
from assistant.management import base
from assistant.models import MailServer


def describe(server: MailServer) -> dict[str, Any]:
    return {name: getattr(server, name) for name in ("host", "port", "security", "sender", "username")}


class Command(base.Command):
    help = "Manage the SMTP server through which the assistant sends mail."
    example = "nightdesk mail set smtp.example.org --from me@example.org --username me < password.txt"

    def add_arguments(self, parser: ArgumentParser) -> None:
        saving = self.subcommand(self.do_set, self.example)
        saving.add_argument("host")
        saving.add_argument("--from", dest="sender", metavar="ADDRESS", required=True)
        saving.add_argument("--port", default="", metavar="N", help="default: the usual one")
        saving.add_argument("--security", default="", help="starttls (the default), tls or none")
        saving.add_argument("--username", default="", help="its password is read from standard input")
        for action in (self.do_show, self.do_test, self.do_remove):
            self.subcommand(action)

    def do_set(self, host: str, sender: str, port: str, security: str, username: str) -> None:
        """Save the mail server."""
        password = base.read_secret("Password: ") if username.strip() else ""
        self.emit(describe(mail.save(host, sender, port, security, username, password)))

    def do_show(self) -> None:
        """Print its settings, but not its password."""
        if not (server := MailServer.objects.first()):
            raise Failed(mail.MISSING)
        self.emit(describe(server))

    def do_test(self) -> None:
        """Connect and sign in. No mail is sent."""
        self.emit({"ok": True}, mail.Mailer.load().test())

    def do_remove(self) -> None:
        """Remove the mail server and its password."""
        mail.remove()
        self.emit({}, "The mail server is removed.")

"""The SMTP server through which the assistant sends mail."""

import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from django.core.exceptions import ValidationError
from django.db import transaction

from assistant import plugins, vault
from assistant.errors import Failed, Unconfirmed
from assistant.models import MailServer, Secret

Security = MailServer.Security
PORTS: dict[str, int] = {Security.STARTTLS: 587, Security.TLS: 465, Security.NONE: 25}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PATIENCE_SECONDS = 60
# After these the server has certainly not taken the mail.
REFUSALS = (smtplib.SMTPResponseException, smtplib.SMTPRecipientsRefused, smtplib.SMTPNotSupportedError)
MISSING = "No mail server is set up. Add one in Settings, or with `nightdesk mail set`."


@transaction.atomic
def save(host: str, sender: str, port: str, security: str, username: str, password: str) -> MailServer:
    """A blank password keeps the stored one, for the same host and user only."""
    server = MailServer.objects.first() or MailServer()
    host, username, password = host.strip().lower(), username.strip(), password.strip("\r\n")
    if not host.isprintable() or " " in host or "/" in host or host.count(":") == 1:
        raise ValidationError({"host": "Give only the server's name, such as smtp.example.org."})
    if (port := port.strip()) and not (port.isdecimal() and len(port) < 6):
        raise ValidationError({"port": f"“{port}” is not a port."})
    usual = Security.NONE if host in LOOPBACK else Security.STARTTLS
    security = security.strip().lower() or (Security.TLS if port == str(PORTS[Security.TLS]) else usual)
    if username and security == Security.NONE and host not in LOOPBACK:
        raise ValidationError({"security": "A password is never sent unencrypted to another machine."})
    kept = server.password if (server.host, server.username) == (host, username) else None
    if bool(username) != bool(password or kept):
        raise ValidationError({"password": "Give both a user name and a password, or neither."})
    if not (username + password).isascii():
        raise ValidationError({"password": "SMTP sign-in takes only ASCII characters."})
    server.host, server.sender, server.username = host, sender.strip(), username
    server.security, server.port = security, int(port or PORTS.get(security, 1))
    server.full_clean()
    if password:
        secret = server.password or Secret(name="mail/password")
        vault.seal(secret, password)
        server.password = secret
    elif server.password and not kept:
        server.password.delete()
        server.password = None
    server.save()
    plugins.setup_changed.send(MailServer)
    return server


@transaction.atomic
def remove() -> None:
    Secret.objects.filter(pk__in=MailServer.objects.values("password")).delete()
    MailServer.objects.all().delete()
    plugins.setup_changed.send(MailServer)


@dataclass(frozen=True)
class Mailer:
    """Once loaded it needs no database."""

    server: MailServer
    password: str = field(repr=False)

    @classmethod
    def load(cls) -> "Mailer":
        if not (server := MailServer.objects.select_related("password").first()):
            raise Failed(MISSING)
        return cls(server, vault.reveal(server.password) if server.password else "")

    def test(self) -> str:
        with self._connected():
            return (
                f"{self.server} answers{' and takes the password' * bool(self.password)}. Nothing was sent."
            )

    def send(self, to: Sequence[str], subject: str, body: str) -> list[str]:
        """Returns the recipients that were refused, which Django's own backend would not tell."""
        message = EmailMessage()
        message["From"], message["To"], message["Subject"] = self.server.sender, ", ".join(to), subject
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = make_msgid(domain=self.server.sender.rpartition("@")[2])
        message.set_content(body, cte="quoted-printable")
        with self._connected() as smtp:
            try:
                return list(smtp.send_message(message))
            except REFUSALS as error:
                raise Failed(f"It was not sent: {self.server} refused it ({error}).") from error
            except OSError as error:
                raise Unconfirmed(f"It may have been sent: {self.server} did not say ({error}).") from error

    @contextmanager
    def _connected(self) -> Iterator[smtplib.SMTP]:
        server, context = self.server, ssl.create_default_context()
        place = server.host, server.port
        try:
            if server.security == Security.TLS:
                smtp: smtplib.SMTP = smtplib.SMTP_SSL(*place, timeout=PATIENCE_SECONDS, context=context)
            else:
                smtp = smtplib.SMTP(*place, timeout=PATIENCE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise self._untrusted(error) from error
        except (OSError, UnicodeError) as error:
            raise Failed(f"Nothing was sent: {server} cannot be reached ({error}).") from error
        try:
            self._sign_in(smtp, context)
            yield smtp
            with suppress(OSError):
                smtp.quit()
        finally:
            smtp.close()

    def _untrusted(self, error: ssl.SSLCertVerificationError) -> Failed:
        return Failed(
            f"Nothing was sent: the certificate of {self.server} is not trusted ({error.verify_message}). "
            "Check the server's name, or name a private authority's certificate in SSL_CERT_FILE."
        )

    def _sign_in(self, smtp: smtplib.SMTP, context: ssl.SSLContext) -> None:
        try:
            if self.server.security == Security.STARTTLS:
                smtp.starttls(context=context)
            if self.password:
                smtp.login(self.server.username, self.password)
        except ssl.SSLCertVerificationError as error:
            raise self._untrusted(error) from error
        except OSError as error:
            advice = "Check its security setting, user name and password."
            raise Failed(
                f"Nothing was sent: {self.server} refused the sign-in ({error}). {advice}"
            ) from error

"""A mail server on loopback that keeps what it is sent."""

import asyncio
import ssl
import subprocess
import threading
from collections import deque
from email import message_from_bytes, policy

import pytest
from aiosmtpd.smtp import SMTP, AuthResult


def self_signed(folder):
    """A server's SSLContext for 127.0.0.1, and the file that makes a client trust it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    line = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*line.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


class SmtpServer:
    """`login` is a (user, password) to insist on. `tls` is a server's SSLContext, offered by STARTTLS
    or, if `wrapped`, spoken from the first byte.

    `messages` holds an EmailMessage for each mail that was taken, and `recipients` its envelope's addresses.
    """

    host = "127.0.0.1"

    def __init__(self, login=None, tls=None, wrapped=False):
        self.login = login
        self.tls, self.wrapping = (None, tls) if wrapped else (tls, None)
        self.messages, self.recipients = [], []
        self.unknown = set()  # addresses that are refused
        self.script, self.holds = deque(), []

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        listening = self.loop.create_server(self._session, self.host, 0, ssl=self.wrapping)
        self.server = asyncio.run_coroutine_threadsafe(listening, self.loop).result()
        self.port = self.server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *error):
        for hold in self.holds:
            hold.set()
        asyncio.run_coroutine_threadsafe(self._close(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def refuses(self, reply="451 Try again later"):
        """Refuse the next mail."""
        self.script.append(reply)

    def stalls(self):
        """Keep the next mail but hold back the reply. Returns the event that lets it go on."""
        self.holds.append(threading.Event())
        self.script.append(self.holds[-1])
        return self.holds[-1]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        step = self.script.popleft() if self.script else None
        if isinstance(step, str):
            return step
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        if step:
            await asyncio.to_thread(step.wait)
        return "250 OK"

    def _session(self):
        return SMTP(
            self,
            hostname="localhost",
            tls_context=self.tls,
            authenticator=self._authenticate,
            auth_required=bool(self.login),
            auth_require_tls=bool(self.tls),
        )

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(
            success=(given.login.decode(), given.password.decode()) == self.login, handled=False
        )

    async def _close(self):
        self.server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server

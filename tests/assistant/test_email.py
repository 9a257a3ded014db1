"""Each mail is shown whole, confirmed by the user, and sent once."""

import pytest
from django.core.exceptions import ValidationError

from assistant import mail, pauses, receipts, vault
from assistant.errors import Failed
from assistant.models import MailServer, Secret
from tests.support.smtp_server import SmtpServer, self_signed

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH")
MAIL = {"to": "Ops <ops@example.org>; b@example.org", "subject": "Down", "body": "It is down.\n.\nÜber"}


@pytest.fixture
def smtp(desk):
    with SmtpServer(login=("me", "pass word 1")) as server:
        arguments = "127.0.0.1", "--port", server.port, "--from", "desk@example.org", "--username", "me"
        assert desk.cli("mail", "set", *arguments, stdin="pass word 1\n").code == 0
        yield server


def test_a_mail_is_shown_whole_and_sent_once(desk, model, smtp):
    model.calls("send_email", **MAIL)
    model.calls("send_email", **MAIL)
    pause = desk.run_until_paused(allow=["email"])
    assert pause.detail == (
        f"From: desk@example.org\nTo: ops@example.org, b@example.org\nSubject: Down\n\n{MAIL['body']}"
    )
    with pytest.raises(ValidationError):
        pauses.approve(pause, always=True)
    assert smtp.messages == []
    run = desk.approve(pause)
    with pytest.raises(Failed):
        pauses.approve(pause)
    (message,) = smtp.messages
    assert message.get_content().splitlines() == MAIL["body"].splitlines()
    assert smtp.recipients == [["ops@example.org", "b@example.org"]]
    assert [each.status for each in receipts.of(run)] == ["done", "refused"]


def test_a_header_cannot_be_slipped_in(desk, model, smtp):
    model.calls("send_email", to="a@example.org\nBcc: c@example.org", subject="x", body="y")
    model.calls("send_email", to="a@example.org", subject="=?utf-8?q?x=0ABcc:_c@example.org?=", body="y")
    model.calls("send_email", to="a@example.org", subject="x\r\nBcc: c@example.org", body="y")
    desk.approve(desk.run_until_paused(allow=["email"]))
    assert smtp.recipients == [["a@example.org"]] and "Bcc" not in smtp.messages[0]


def test_the_model_is_told_who_was_refused(desk, model, smtp):
    smtp.unknown.add("b@example.org")
    model.calls("send_email", **MAIL)
    desk.approve(desk.run_until_paused(allow=["email"]))
    assert "took it for ops@example.org. It refused b@example.org" in model.requests[-1].text


def test_a_refusal_is_not_sent_and_silence_may_have_been(desk, model, smtp, monkeypatch):
    monkeypatch.setattr(mail, "PATIENCE_SECONDS", 1)
    smtp.refuses()
    smtp.stalls()
    for _ in range(3):
        model.calls("send_email", **MAIL)
    run = desk.approve(desk.run_until_paused(allow=["email"]))
    run = desk.approve(run.pauses.last())
    assert [each.status for each in receipts.of(run)] == ["failed", "may have happened", "refused"]
    assert len(smtp.messages) == 1


def test_the_password_is_no_runs_secret_and_goes_only_to_its_own_server(desk, smtp):
    assert "takes the password" in desk.cli("mail", "test").stdout
    assert not vault.find("mail/password") and "pass word" not in desk.cli("mail", "show").stdout
    with pytest.raises(ValidationError, match="both"):
        mail.save("smtp.example.org", "desk@example.org", "", "", "me", "")
    with pytest.raises(ValidationError, match="unencrypted"):
        mail.save("smtp.example.org", "desk@example.org", "", "None", "me", "secret")
    mail.save("127.0.0.1", "desk@example.org", str(smtp.port), "", "me", "wrong")
    assert "refused the sign-in" in desk.cli("mail", "test").stderr
    desk.cli("mail", "remove")
    assert not MailServer.objects.exists() and not Secret.objects.exists()


def test_with_no_server_nobody_is_asked(desk, model):
    model.calls("send_email", **MAIL)
    run = desk.run(allow=["email"])
    assert not run.pauses.exists() and mail.MISSING in model.requests[-1].text


def test_an_address_that_the_server_cannot_take_is_known_to_be_unsent(desk, model, smtp):
    model.calls("send_email", to="a@bücher.example", subject="x", body="y")
    (receipt,) = receipts.of(desk.approve(desk.run_until_paused(allow=["email"])))
    assert (receipt.status, smtp.messages) == ("failed", [])


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_an_encrypted_server_gets_mail_only_once_it_is_trusted(bare_desk, tmp_path, monkeypatch, security):
    context, certificate = self_signed(tmp_path)
    with SmtpServer(("me", "pass word"), context, wrapped=security == "tls") as server:
        mail.save("127.0.0.1", "desk@example.org", str(server.port), security, "me", "pass word")
        with pytest.raises(Failed, match=r"certificate of .* is not trusted"):
            mail.Mailer.load().send(["a@example.org"], "First", "y")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        mail.Mailer.load().send(["a@example.org"], "Second", "y")
    assert [message["Subject"] for message in server.messages] == ["Second"]


def test_a_server_that_offers_no_starttls_gets_nothing_in_the_clear(smtp):
    mail.save("127.0.0.1", "desk@example.org", str(smtp.port), "starttls", "me", "")
    with pytest.raises(Failed, match=r"Nothing was sent.*STARTTLS"):
        mail.Mailer.load().send(["a@example.org"], "x", "y")
    assert smtp.messages == []

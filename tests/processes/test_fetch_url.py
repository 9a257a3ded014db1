"""Promise 6, for pages: each address is checked, at every redirect."""

import socket

import pytest

from assistant import receipts
from processes import fetching
from tests.support.file_server import FileServer

HTML = {"Content-Type": "text/html; charset=iso-8859-1"}


@pytest.fixture
def fetch(desk, model, files):
    def fetch(url=files.url, allow=(f"web:127.0.0.1:{files.server_port}",), **arguments):
        model.calls("fetch_url", url=url, **arguments)
        run = desk.run(allow=allow)
        return run, model.requests[-1].last["content"]

    return fetch


def test_a_page_arrives_as_readable_text(fetch, files):
    page = '<style>p{}</style><h1>Caf\xe9</h1><script>evil()</script><p>See <a href="/x">this_one</a>.</p>'
    files.once(body=page.encode("latin-1"), headers=HTML)
    run, told = fetch()
    assert f"HTTP 200 from {files.url}.\n# Café\n\nSee [this_one](/x).\n" in told
    assert [(each.kind, each.subject, each.status) for each in receipts.of(run)] == [
        ("fetch", files.url, "done")
    ]


def test_an_error_status_is_a_failed_call(fetch, files):
    files.once(status=503, body=b"Database down")
    run, told = fetch()
    assert "HTTP 503" in told and "Database down" in told and receipts.of(run)[0].status == "failed"


@pytest.mark.parametrize("allow", [[], ["network"], ["web:127.0.0.1:1"]])
def test_a_local_page_waits_for_an_approval_that_names_it(desk, model, fetch, files, allow):
    files.usual = {"body": b"x" * 20_000}
    run, _ = fetch(allow=allow)
    pause = run.pauses.get()
    assert "on this machine" in pause.prompt and pause.detail == files.url and files.requests == []
    assert pause.grants == [f"web:127.0.0.1:{files.server_port}"]
    model.calls("fetch_url", url=files.url, offset=16_000)
    assert desk.approve(pause).status == "succeeded"
    assert "offset=16000" in model.requests[-1].text and len(files.requests) == 2


def test_an_allowed_page_cannot_redirect_to_another_local_server(fetch, files):
    with FileServer() as other:
        files.redirects("/moved")
        files.redirects(other.url)
        run, told = fetch(allow=["network", f"web:127.0.0.1:{files.server_port}"])
        assert "Refused" in told and other.requests == [] and len(files.requests) == 2
        assert receipts.of(run)[0].status == "refused"


def test_a_public_name_that_leads_here_is_refused_even_once_approved(desk, model, fetch, files, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest, **more: real("127.0.0.1", *rest, **more))
    run, _ = fetch(f"http://news.example:{files.server_port}/", allow=[])
    desk.approve(run.pauses.get())
    assert "leads to 127.0.0.1" in model.requests[-1].text and files.requests == []


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"headers": {"Content-Type": "image/png"}}, "not text"),
        ({"body": b"x" * (fetching.LARGEST_PAGE + 5)}, "first 2 MB"),
        ({"body": b"<div>" * 3_000 + b"deep", "headers": HTML}, "deep"),
        ({"status": 302, "headers": {"Location": "/again"}}, "more than 10 times"),
        ({"status": 302, "headers": {"Location": "file:///etc/hostname"}}, "Refused"),
        ({"status": 302, "headers": {"Location": "http://a..b/"}}, "could not be fetched"),
        ({"body": b"plain", "headers": {"Content-Type": "text/plain; charset=base64"}}, "plain"),
        ({"cut": 10}, "could not be fetched"),
    ],
)
def test_an_odd_reply_is_explained(fetch, files, reply, words):
    files.usual = reply
    run, told = fetch()
    assert words in told and run.status == "succeeded"


def test_a_malformed_address_does_not_end_the_run(fetch):
    run, told = fetch("http://999.1.1.1/")
    assert run.status == "succeeded" and "not a usable address" in told


def test_an_offset_neither_repeats_an_approved_fetch_nor_outlasts_a_grant(desk, model, fetch, files):
    files.once(body=b"Deployed")
    run, _ = fetch(allow=[])
    model.calls("fetch_url", url=files.url, offset=1)
    second = desk.approve(run.pauses.get()).pauses.open().get()
    files.once(body=b"x" * 20_000)
    model.calls("ask_user", question="Go on?")
    question = desk.approve(second, always=True).pauses.open().get()
    run.conversation.grants.all().delete()
    model.calls("fetch_url", url=files.url, offset=16_001)
    assert (desk.answer(question, "Yes").status, len(files.requests)) == ("waiting", 2)

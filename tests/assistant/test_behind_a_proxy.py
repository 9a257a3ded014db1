"""What a TLS proxy on this machine sends, and what Nightdesk makes of it."""

from contextlib import closing
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from urllib.parse import urlsplit

from websockets.sync.client import connect

PUBLIC = "https://desk.example.org"
PROXIED = {"Host": "desk.example.org", "X-Forwarded-Proto": "https"}


def ask(site, method, path, headers):
    with closing(HTTPConnection("127.0.0.1", site.port, timeout=20)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse()


def test_the_deployment_check_is_clean(new_site):
    outcome = new_site(NIGHTDESK_PUBLIC_URL=PUBLIC).cli("check", "--deploy", "--fail-level", "WARNING")
    assert (outcome.code, outcome.stderr) == (0, "")


def test_sign_in_forms_and_sockets_work_through_it_and_plain_http_is_sent_there(new_site):
    site = new_site(NIGHTDESK_PUBLIC_URL=PUBLIC).start()
    link = urlsplit(site.sign_in_url()).path
    plain = ask(site, "GET", link, {})
    assert (plain.headers["Location"], plain.headers["Cache-Control"]) == (PUBLIC + link, "no-store")

    response = ask(site, "GET", link, PROXIED)
    cookies = SimpleCookie("\n".join(response.headers.get_all("Set-Cookie")))
    assert [each["secure"] for each in cookies.values()] == [True, True]
    assert response.headers["Strict-Transport-Security"] == "max-age=86400"

    session = {"Cookie": "; ".join(f"{name}={each.value}" for name, each in cookies.items())}
    with connect(f"ws{site.url[4:]}/live/", origin=PUBLIC, additional_headers=session, proxy=None) as live:
        assert live.ping().wait(20)
    form = {**PROXIED, **session, "X-CSRFToken": cookies["nightdesk_csrf"].value}
    assert ask(site, "POST", "/sign-out/", {**form, "Origin": "https://other.example.org"}).status == 403
    assert ask(site, "POST", "/sign-out/", {**form, "Origin": PUBLIC}).headers["Location"] == "/sign-in/"

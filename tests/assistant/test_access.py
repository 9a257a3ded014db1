import json
import re
from datetime import timedelta
from html import unescape

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from assistant.models import SignInLink
from assistant.site import access, links
from tests.support.visitor import Visitor

PASSWORD = "correct horse battery"


def set_password(client, new=PASSWORD, **old):
    return client.post("/settings/password/", {"new_password1": new, "new_password2": new, **old})


@pytest.fixture
def owner(bare_desk):
    owner = links.owner()
    owner.set_password(PASSWORD)
    owner.save()
    return owner


def test_an_htmx_request_is_sent_to_sign_in_as_a_whole_page(bare_desk, client):
    response = client.post("/runs/1/cancel/", headers={"HX-Request": "true", "HX-Current-URL": "/runs/1/"})
    assert response["HX-Redirect"] == "/sign-in/?next=/runs/1/"


def test_a_link_signs_in_once_and_is_not_stored(bare_desk, client):
    path = links.create()
    assert SignInLink.objects.get().digest not in path
    assert client.get(path).url == "/settings/password/"
    assert "Set a password" in client.get("/").text
    assert Client().get(path).status_code == 403


def test_an_old_link_is_refused(bare_desk, client):
    path = links.create()
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(path).status_code == 403


def test_the_password_alone_signs_in_to_the_pages_and_the_admin(owner, client):
    assert "That is not the password." in client.post("/sign-in/", {"password": "wrong"}).text
    assert client.post("/sign-in/", {"password": PASSWORD, "next": "https://example.org/"}).url == "/"
    assert client.get("/admin/").status_code == 200
    client.post("/sign-out/")
    assert client.get("/admin/").status_code == 302


def test_guessing_locks_the_door_and_a_link_opens_it(owner, client, settings):
    for _ in range(settings.AXES_FAILURE_LIMIT):
        client.post("/sign-in/", {"password": "wrong"})
    assert client.post("/sign-in/", {"password": PASSWORD}).status_code == 429
    assert client.get(links.create()).url == "/"
    assert Client().post("/sign-in/", {"password": PASSWORD}).url == "/"


def test_only_a_link_lets_the_password_change_without_the_old_one(owner, client):
    by_password = Client()
    by_password.post("/sign-in/", {"password": PASSWORD})
    assert "old_password" in set_password(by_password, "another long one").context["form"].errors
    client.get(links.create())
    assert set_password(client, "another long one").status_code == 302
    assert get_user(client).check_password("another long one")
    assert by_password.get("/").status_code == 302


def test_a_post_without_a_csrf_token_is_refused(bare_desk):
    client = Client(enforce_csrf_checks=True)
    client.get(links.create())
    assert client.post("/chat/new/", {"title": "Forged"}).status_code == 403


def test_another_host_name_is_refused(bare_desk, client):
    assert client.get("/sign-in/", headers={"Host": "example.org"}).status_code == 400


def test_pages_allow_nothing_inline_or_from_outside(bare_desk, client):
    policy = client.get("/sign-in/")["Content-Security-Policy"]
    assert set(re.findall(r"'(.+?)'", policy)) == {"none", "self"}


def test_health_needs_no_sign_in_and_names_what_is_missing(bare_desk, client):
    response = client.get("/healthz")
    assert response.status_code == 503
    assert "the clock" in response.json()["missing"]


@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("localhost:8000", "http://localhost:8000", True),
        ("localhost:8000", "https://desk.example.org", True),
        ("localhost:8000", "http://localhost:8001", False),
        ("localhost:8000", "http://localhost", False),
        ("localhost:8000", "", False),
        ("example.org:8000", "http://example.org:8000", False),
    ],
)
def test_a_socket_must_come_from_one_of_our_pages(settings, host, origin, allowed):
    settings.PUBLIC_URL = "https://desk.example.org"
    assert access.is_own_page(host, origin) is allowed


def test_a_real_socket_needs_sign_in_and_our_origin_and_closes_on_sign_out(site):
    visitor = Visitor(site)
    html = visitor.open("/settings/password/").text
    signed_in = {"Cookie": f"nightdesk_session={visitor.cookies['nightdesk_session']}"}

    def socket(origin, headers):
        return connect(f"ws{site.url[4:]}/live/", origin=origin, additional_headers=headers, proxy=None)

    for origin, headers in [(site.url, {}), ("http://127.0.0.1:1", signed_in), (None, signed_in)]:
        with pytest.raises(InvalidStatus, match="403"), socket(origin, headers):
            pass
    with socket(site.url, signed_in) as live:
        token = unescape(re.search(r'data-page="(.+?)"', html)[1])
        live.send(json.dumps({"page": token, "shown": [], "cursor": 0}))
        assert "waiting-count" in live.recv(20)
        visitor.open("/sign-out/", {})
        with pytest.raises(ConnectionClosed, match="4401"):
            live.recv(20)
    assert site.get("/static/nightdesk/base.css") == 200
    assert "Warning" not in site.output

"""Walks the URL configuration, so that a new page cannot be left open by mistake."""

import re

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.test import Client
from django.urls import get_resolver, resolve
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

OPEN = {"/healthz", "/sign-in/", "/sign-in/link/<str:token>/"}
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def routes():
    """Each route, and an address that reaches it."""
    for _, regex, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns):
        route = simplify_regex(regex)
        path = re.sub(r"<uuid:\w+>", "00000000-0000-0000-0000-000000000000", route)
        yield route, re.sub(r"<.+?>", "1", path.replace("<app_label>", "assistant"))


def test_every_route_but_three_sends_a_stranger_to_sign_in(bare_desk):
    stranger, found_open = Client(), set()
    for route, path in routes():
        resolve(path)  # Or a 404 would pass for a refusal.
        for method in METHODS:
            response = stranger.generic(method, path)
            if route.startswith("/admin/") and response.get("Location", "").startswith("/admin/login/"):
                response = stranger.get(response["Location"])
            if not response.get("Location", "").startswith("/sign-in/?next=") or response.content:
                found_open.add(route)
    assert found_open == OPEN
    assert len(list(routes())) > 100


def test_every_address_refuses_a_strangers_socket(site):
    """One consumer takes sockets, whatever their path."""
    for path in {"/live/", *(path for _, path in routes())}:
        with (
            pytest.raises(InvalidStatus, match="403"),
            connect(f"ws{site.url[4:]}{path}", origin=site.url, proxy=None),
        ):
            pass

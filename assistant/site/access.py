"""The checks that Django's middleware makes for a request, made for a WebSocket."""

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host


def is_own_page(host: str, origin: str) -> bool:
    """Whether a page of ours opened the socket. Cookies ignore the port, so this must not."""
    ours = {f"http://{host}", f"https://{host}", settings.PUBLIC_URL} - {""}
    return validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) and origin.lower() in ours


def is_signed_in(cookies: dict[str, str]) -> bool:
    """Read afresh each time, so that signing out or a new password holds at once."""
    request = HttpRequest()
    request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
    return auth.get_user(request).is_authenticated

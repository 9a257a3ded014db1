from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect
from whitenoise.middleware import WhiteNoiseMiddleware

from assistant.web import browser

Handler = Callable[[HttpRequest], HttpResponse]

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Content-Security-Policy"] = POLICY
        # Or Back would show results after signing out.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def browser_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(browser.zone(request.COOKIES)):
            return get_response(request)

    return middleware


class StaticFiles(WhiteNoiseMiddleware):  # type: ignore[misc]
    """WhiteNoise with a body that ASGI takes without a warning. The files are small."""

    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> Any:
        response = WhiteNoiseMiddleware.serve(static_file, request)
        if hasattr(request, "scope"):
            response.streaming_content = _at_once(b"".join(response.streaming_content))
        return response


async def _at_once(body: bytes) -> AsyncIterator[bytes]:
    yield body


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # An action cannot be replayed as a GET, so go back to the page that it came from.
        page = request.get_full_path() if request.method == "GET" else "/"
        if "HX-Request" not in request.headers:
            return redirect_to_login(page)
        # htmx would follow a plain redirect and put the sign-in page inside the present one.
        page = urlsplit(request.headers.get("HX-Current-URL", "/")).path
        return HttpResponseClientRedirect(redirect_to_login(page).url)

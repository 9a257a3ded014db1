"""A signed-in user of a real `serve`, with no browser."""

from http.cookiejar import CookieJar
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener


class Visitor:
    def __init__(self, site):
        self.site, self.jar = site, CookieJar()
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(self.jar))
        self.opener.open(site.sign_in_url()).close()

    @property
    def cookies(self):
        return {cookie.name: cookie.value for cookie in self.jar}

    def open(self, path, fields=None, **headers):
        """The response, with its body as `text`. With `fields` it is a POST."""
        body = None if fields is None else urlencode(fields).encode()
        headers["X-CSRFToken"] = self.cookies["nightdesk_csrf"]
        try:
            response = self.opener.open(Request(self.site.url + path, body, headers), timeout=60)
        except HTTPError as error:
            response = error
        with response:
            response.text = response.read().decode()
        return response

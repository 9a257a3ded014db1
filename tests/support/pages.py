"""Reading pages as a person, or a browser, would."""

import html
import re
from collections import defaultdict
from html.parser import HTMLParser

import pytest

from assistant.site import links


@pytest.fixture
def owner(bare_desk, client):
    """A test client that is signed in."""
    client.force_login(links.owner(), backend="django.contrib.auth.backends.ModelBackend")
    return client


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class _Form(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.name = defaultdict(list), None

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "input" and has.get("type") in ("checkbox", "radio"):
            if "checked" in has:
                self.values[has["name"]].append(has.get("value", "on"))
        elif tag == "input":
            self.values[has["name"]].append(has.get("value") or "")
        elif tag in ("select", "textarea"):
            self.name = has["name"]
        elif tag == "option" and self.name and ("selected" in has or self.name not in self.values):
            self.values[self.name] = [has["value"]]

    def handle_data(self, data):
        if self.name and self.lasttag == "textarea":
            self.values[self.name].append(data)

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.name = None


def fields_of(page, css_class):
    """What the form of this class would send if it were saved untouched."""
    form = _Form()
    form.feed(re.search(rf'(?s)<form[^>]*class="[^"]*{css_class}.*?</form>', page)[0])
    return dict(form.values)

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Chromium logs these itself: a refusal that the page then explains, and a server that a test has killed.
EXPECTED = ("status of 422", "WebSocket connection to", "ERR_CONNECTION_REFUSED")
# And htmx logs the bare event of each failed try to reach that server.
EXPECTED += ("[object Event]",)

expect.set_options(timeout=40_000)


# Not for the whole session: Playwright keeps an event loop running, and Django refuses queries inside one.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, CHROMIUMS)), None)
    if not path:
        pytest.skip("The browser tests need Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visitor(browser):
    """A tab that is not signed in. A script error or a breach of the content policy fails the test."""
    context = browser.new_context(timezone_id="Europe/Berlin")
    errors = []
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    yield context.new_page()
    context.close()
    assert [text for text in errors if not any(part in text for part in EXPECTED)] == []


@pytest.fixture
def page(site, visitor):
    """A tab that is signed in to `site`."""
    visitor.goto(site.sign_in_url())
    return visitor

"""How soon things reach a real browser, and how soon an answer reaches the model."""

import re
import shutil
import sys
import time
from datetime import datetime
from itertools import count
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.benchmarks.figures import new_site, report, spread, until
from tests.support.model_server import Reply

SAMPLES = 100
# Notes when each mark first shows in the page, and the longest time for which the page was busy.
WATCH = """() => {
  window.seen = {}; window.longest = 0;
  new MutationObserver(() => {
    const now = Date.now() / 1000;
    const text = document.querySelector("main").textContent;
    for (const [, mark] of text.matchAll(/mark<(.+?)>/g)) seen[mark] ??= now;
  }).observe(document.body, { subtree: true, childList: true });
  let last = performance.now();
  setInterval(() => { longest = Math.max(longest, performance.now() - last); last = performance.now(); }, 10);
}"""


def _watch(page, url):
    page.goto(url)
    page.wait_for_selector("#frame[data-connected]")
    page.evaluate(WATCH)


def _follow(site, page, name, code):
    """Start a program, and let it print once its page is open."""
    signal = site.home.parent / name
    waiting = f"import os, time\nwhile not os.path.exists({str(signal)!r}): time.sleep(0.05)\n"
    started = site.json(
        "process", "start", name, "--", sys.executable, "-uc", f"{waiting}{code}\ntime.sleep(600)"
    )
    (row,) = site.sql("SELECT id FROM processes_command WHERE name = ?", name)
    _watch(page, f"{site.url}/commands/{row['id']}/")
    signal.touch()
    return Path(started["log_path"])


def log_lines(site, page):
    _follow(
        site, page, "lines", f"for _ in range({SAMPLES}): print('mark\\74%f>' % time.time()); time.sleep(0.3)"
    )
    time.sleep(SAMPLES * 0.3 + 2)
    seen = page.evaluate("seen")
    assert len(seen) == SAMPLES
    report("Log line to the browser", spread([at - float(mark) for mark, at in seen.items()]))

    log = _follow(
        site, page, "burst", "for n in range(100_000): print('line', n)\nprint('mark\\74%f>' % time.time())"
    )
    ((mark, at),) = until(lambda: page.evaluate("seen")).items()
    kept = len(re.findall(r"^line \d+", log.read_text(), re.MULTILINE))
    busy = f"page busy for at most {page.evaluate('longest'):.0f} ms"
    report(
        "A burst of 100,000 lines",
        f"{kept:,} kept, last shown after {(at - float(mark)) * 1000:.0f} ms, {busy}",
    )


def pauses(site, model, page, each):
    """Runs that ask `each` questions, one after another."""
    numbers, skipped = count(), len(model.requests)

    def respond(request):
        if sum(message["role"] == "tool" for message in request.json["messages"]) == each:
            return Reply("Done.")
        question = {"question": f"mark<{each}-{next(numbers)}>", "choices": ["Go"]}
        return Reply(calls=[("ask_user", question)], delay=0.3)

    model.respond = respond
    task = site.json(
        "task", "add", "Ask", "--when", "in a year", "--assistant", "Ask.", "--max-steps", each + 1
    )
    _watch(page, f"{site.url}/")
    page.evaluate("window.sent = []; addEventListener('htmx:beforeSend', () => sent.push(Date.now() / 1000))")
    for number in range(SAMPLES):
        if number % each == 0:
            site.json("task", "run", task["id"])
        card = page.locator(".pause", has_text=f"mark<{each}-{number}>")
        card.wait_for()
        time.sleep(0.3)
        card.get_by_role("button", name="Go").click()
        time.sleep(0.6)  # Playwright's polling would compete for the processor.
    seen, sent = page.evaluate("seen"), page.evaluate("sent")
    rows = site.sql("SELECT created_at FROM assistant_pause ORDER BY id")[-SAMPLES:]
    made = [datetime.fromisoformat(f"{row['created_at']}+00:00").timestamp() for row in rows]
    shown = [seen[f"{each}-{number}"] - at for number, at in enumerate(made)]
    report(f"Pause prompt to the browser, {each} a run", spread(shown))
    resumed = [request for request in model.requests[skipped:] if request.last["role"] == "tool"]
    waits = [request.at - at for request, at in zip(resumed, sent, strict=True)]
    report(f"Answer in the browser to the resumed request, {each} a run", spread(waits))


def main():
    print("Live pages, in Chromium on the same cores")
    with new_site() as (site, model), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(site.start().sign_in_url())
        for each in (10, SAMPLES):
            pauses(site, model, page, each)
        log_lines(site, page)
        for name in ("lines", "burst"):
            site.json("process", "stop", name)

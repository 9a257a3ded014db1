"""A launch's output on a page: yield from `pieces`, and include processes/output_section.html."""

from collections.abc import Iterator
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.html import escape
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString
from django.utils.text import slugify

from assistant import vault
from assistant.management.terminal import harmless
from assistant.web import live
from assistant.web.live import Piece
from processes import output
from processes.models import Launch

SHOWN_BYTES = 32_000
SHOWN_LINES = 500
LONGEST_SEARCH = 500


@lru_cache(maxsize=16)
def coloured(text: str) -> SafeString:
    text = output.with_colours_only(text)
    if "\x1b" not in text:  # Most output, for which decoding would be most of a redraw.
        return escape(f"{harmless(text)}\n")
    from processes.web import ansi  # Its library takes a megabyte.

    return ansi.as_html(text)


def pieces(launch: Launch, words: str = "") -> Iterator[Piece]:
    summary = output.summary(launch)
    lines = output.read(launch, SHOWN_BYTES).removesuffix("\n").split("\n")
    text = "\n".join(lines[-SHOWN_LINES:])
    # A colour in the middle of a secret hides it from redaction, but not from the reader.
    if (redacted := vault.redact(output.plain(text))) != output.plain(text):
        text = redacted
    context = {
        "launch": launch,
        "summary": summary,
        "html": coloured(text) if text else "",
        "is_part": summary.size > SHOWN_BYTES or len(lines) > SHOWN_LINES,
    }
    yield Piece("output-tools", "processes/output_tools.html", {"launch": launch, "words": words})
    yield Piece("output", "processes/output.html", context)
    yield Piece("output-note", "processes/output_note.html", context)


@live.page
def page_pieces(pk: int, words: str) -> Iterator[Piece]:
    yield from pieces(get_object_or_404(Launch, pk=pk), words)


def page(request: HttpRequest, pk: int) -> HttpResponse:
    launch = get_object_or_404(Launch, pk=pk)
    words = request.GET.get("q", "").strip()[:LONGEST_SEARCH]
    count, matches = output.search(launch, words) if words else (0, [])
    context = {
        "launch": launch,
        "source": launch.command or launch.run,
        "words": words,
        "count": count,
        "matches": matches,
    }
    return live.render(request, "processes/output_page.html", page_pieces, context, pk=pk, words=words)


def download(request: HttpRequest, pk: int) -> HttpResponse:
    launch = get_object_or_404(Launch, pk=pk)
    name = slugify(str(launch.command or launch.run or "")) or "output"
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.log")}
    return HttpResponse(output.read(launch), content_type="text/plain; charset=utf-8", headers=headers)

"""Live pages. A page is a function that yields pieces, for the first response and the socket alike.

    @live.page
    def pieces(pk: int) -> Iterator[Piece]: ...

    def view(request, pk):
        return live.render(request, "app/page.html", pieces, {"title": ...}, pk=pk)

The template marks each place with `{% live "name" %}`. A piece is sent again whenever its HTML changes, so
it should not depend on the present time; keep.js hands on its focus and typed text. It has no request
either: the page's script adds the CSRF token to its forms.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from django import shortcuts
from django.core import signing
from django.core.exceptions import ObjectDoesNotExist
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.functional import SimpleLazyObject
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from assistant.models import Pause
from assistant.runtime import heartbeats, membership
from assistant.site import storage
from assistant.web import news


@dataclass(frozen=True)
class Piece:
    id: str  # unique on the page: letters, digits and hyphens
    template: str
    context: Mapping[str, Any] = field(default_factory=dict)
    parent: str = ""  # the list that it is in, in the order yielded; with none, the place named by its id
    # Of a line in a log: it is sent once, and the page's `cursor` parameter moves past it.
    seq: int = 0


class Shown(NamedTuple):
    """A piece as the browser has it."""

    id: str
    place: str
    version: str


Page = TypeVar("Page", bound=Callable[..., Iterable[Piece]])
_pages: dict[str, Callable[..., Iterable[Piece]]] = {}
_signer = signing.Signer(salt="live")


def _name(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__name__}"


def page(function: Page) -> Page:
    """Register a page. Its parameters travel as JSON."""
    _pages[_name(function)] = function
    return function


@page
def _still() -> Iterator[Piece]:
    yield from ()


def _on_every_page() -> Iterator[Piece]:
    yield Piece("waiting-count", "components/waiting_count.html", {"count": Pause.objects.open().count()})
    yield Piece("news", "assistant/news.html", {"newest": news.newest()})
    missing = heartbeats.missing()
    if (problem := storage.trouble(stalled=bool(missing))) or missing:
        yield Piece("health", "components/health.html", {"missing": missing, "problem": problem})
    if silent := list(membership.silent()):
        yield Piece("silent-machines", "components/silent_machines.html", {"machines": silent})


class Drawing:
    """A page's pieces, rendered at one moment."""

    def __init__(self, name: str, params: dict[str, Any]) -> None:
        self.token = _signer.sign_object([name, params])
        self.cursor: int = params.get("cursor", 0)
        self.html: dict[str, SafeString] = {}
        self.shown: list[Shown] = []
        self.lines: dict[str, list[SafeString]] = defaultdict(list)
        for piece in (*_on_every_page(), *_pages[name](**params)):
            self._draw(piece)

    def _draw(self, piece: Piece) -> None:
        place, body = piece.parent or piece.id, render_to_string(piece.template, piece.context)
        if piece.seq:
            self.lines[place].append(format_html('<div data-seq="{}">{}</div>', piece.seq, body))
            self.cursor = max(self.cursor, piece.seq)
            return
        version = hashlib.blake2s(body.encode(), digest_size=6).hexdigest()
        self.shown.append(Shown(piece.id, place, version))
        self.html[piece.id] = format_html('<div id="{}" data-version="{}">{}</div>', piece.id, version, body)

    def place(self, name: str) -> SafeString:
        parts = [self.html[each.id] for each in self.shown if each.place == name] + self.lines.get(name, [])
        return format_html('<div id="live-{0}" data-place="{0}">{1}</div>', name, _join(parts))

    def changes_since(self, before: Iterable[Shown]) -> str:
        """The htmx swaps that turn what the browser has into this drawing."""
        old = {each.id: (position, each) for position, each in enumerate(before)}
        swaps = []
        after: dict[str, str] = {}  # in each place, the piece that the next one follows
        reached: dict[str, int] = {}
        for piece in self.shown:
            position, was = old.get(piece.id, (-1, piece))
            if was.place == piece.place and position > reached.get(piece.place, -1):
                reached[piece.place] = position
                del old[piece.id]
                if was.version != piece.version:
                    swaps.append(self.html[piece.id])
            else:
                where = after.get(piece.place, f"afterbegin:#live-{piece.place}")
                swaps.append(_swap(where, self.html[piece.id]))
            after[piece.place] = f"afterend:#{piece.id}"
        swaps += [_swap(f"beforeend:#live-{place}", _join(lines)) for place, lines in self.lines.items()]
        # First, since a piece that moves is deleted and then inserted under the same id.
        return _join([*(_swap(f"delete:#{gone}") for gone in old), *swaps])


class Follower:
    """What one browser has of a page."""

    def __init__(self, token: str, shown: Iterable[Shown], cursor: int) -> None:
        self.name, self.params = _signer.unsign_object(token)
        self.shown, self.cursor = list(shown), cursor

    def catch_up(self) -> str:
        if "cursor" in self.params:
            self.params["cursor"] = self.cursor
        try:
            drawing = Drawing(self.name, self.params)
        except (Http404, ObjectDoesNotExist):
            return _swap("innerHTML:#live-health", render_to_string("components/gone.html"))
        changes = drawing.changes_since(self.shown)
        self.shown, self.cursor = drawing.shown, drawing.cursor
        return changes


def _join(parts: Iterable[SafeString]) -> SafeString:
    return format_html_join("", "{}", ((part,) for part in parts))


def _swap(how: str, html: str = "") -> SafeString:
    return format_html('<div hx-swap-oob="{}">{}</div>', how, html)


def render(
    request: HttpRequest,
    template: str,
    pieces: Callable[..., Iterable[Piece]],
    context: Mapping[str, Any] | None = None,
    **params: Any,
) -> HttpResponse:
    return shortcuts.render(request, template, {**(context or {}), "live": Drawing(_name(pieces), params)})


def frame(request: HttpRequest) -> dict[str, Any]:
    """A context processor: a page with no pieces of its own still has the count and the banner."""
    return {"live": SimpleLazyObject(lambda: Drawing(_name(_still), {}))}

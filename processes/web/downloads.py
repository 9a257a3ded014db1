from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from assistant.web import live
from assistant.web.actions import action
from assistant.web.forms import offer_machines, refusals_on
from assistant.web.live import Piece
from processes.downloads import actions, wording
from processes.models import Download

PAGE = 30
MOST_IN_PANEL = 8
DOWNLOADS = Download.objects.select_related("owner")
VERBS: dict[str, Callable[[Download], str | None]] = {
    "pause": actions.pause,
    "resume": actions.resume,
    "cancel": actions.cancel,
    "retry": actions.retry,
    "verify": actions.verify,
}


class DownloadForm(forms.Form):
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput({"autofocus": True, "inputmode": "url", "placeholder": "https://"}),
    )
    to = forms.CharField(
        label="Save to", help_text="A file's path, or a folder ending in / to keep the server's name for it."
    )
    replace = forms.BooleanField(label="Replace a file that is already there", required=False)
    sha256 = forms.CharField(
        label="SHA-256 checksum (optional)",
        required=False,
        help_text="Paste it as you find it. The file appears only if it matches.",
    )
    header = forms.CharField(
        label="Header (optional)",
        required=False,
        widget=forms.TextInput({"placeholder": "Authorization: Bearer [secret:TOKEN]"}),
        help_text="[secret:NAME] stands for a secret from Settings. No other server is sent the header.",
    )


def _context(download: Download) -> dict[str, Any]:
    return {"download": download, "status": download.observed_status, "progress": wording.progress(download)}


@live.page
def list_pieces(number: str) -> Iterator[Piece]:
    ordered = DOWNLOADS.alias(open=Q(status__in=Download.OPEN)).order_by("-open", "-pk")
    page = Paginator(ordered, PAGE).get_page(number)
    for download in page:
        # Apart, because a button that is replaced twice a second loses clicks.
        for part in ("row", "progress"):
            yield Piece(
                f"{part}-{download.pk}", f"processes/download_{part}.html", _context(download), "rows"
            )
    context = {
        "page": page,
        "back": page.has_previous() and f"?page={page.number - 1}",
        "on": page.has_next() and f"?page={page.number + 1}",
    }
    yield Piece("foot", "processes/downloads_foot.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    return live.render(request, "processes/downloads.html", list_pieces, number=request.GET.get("page", ""))


def panel() -> Iterator[Piece]:
    if downloads := list(DOWNLOADS.open().order_by("pk")[:MOST_IN_PANEL]):
        context = {"downloads": downloads, "more": DOWNLOADS.open().count() - len(downloads)}
        yield Piece("downloads", "processes/downloads_panel.html", context, "running")
    lately = DOWNLOADS.filter(
        status=Download.Status.FAILED, finished_at__gt=timezone.now() - timedelta(days=1)
    )
    if failed := list(lately.order_by("-pk")[:MOST_IN_PANEL]):
        yield Piece("downloads-failed", "processes/downloads_panel.html", {"downloads": failed}, "wrong")


@sensitive_post_parameters()
def add(request: HttpRequest) -> HttpResponse:
    last = Download.objects.filter(by_assistant=False).order_by("pk").last()
    initial = {"to": f"{last.folder.rstrip('/')}/" if last else "~/Downloads/"}
    form = DownloadForm(request.POST if request.method == "POST" else None, initial=initial)
    offer_machines(form)
    if form.is_valid():
        with refusals_on(form):
            return redirect(actions.add(**form.cleaned_data))
    return render(request, "processes/download_form.html", {"form": form})


@live.page
def detail_pieces(pk: int) -> Iterator[Piece]:
    download = get_object_or_404(DOWNLOADS, pk=pk)
    context = _context(download) | {"proof": wording.proof(download)}
    for name in ("heading", "outcome", "facts"):
        yield Piece(name, f"processes/download_{name}.html", context)
    if download.is_open:
        yield Piece("progress", "processes/download_progress.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    context = {"download": get_object_or_404(Download, pk=pk)}
    return live.render(request, "processes/download.html", detail_pieces, context, pk=pk)


@action
def act(request: HttpRequest, pk: int, verb: str) -> str | None:
    if verb not in VERBS:
        raise Http404
    return VERBS[verb](get_object_or_404(Download, pk=pk))


@action
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    actions.remove(get_object_or_404(Download, pk=pk))
    return redirect("downloads")

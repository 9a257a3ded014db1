"""The list of runs. It is paged by id and never counted, so a long history costs nothing."""

from collections.abc import Iterator

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from assistant.models import Conversation, Run
from assistant.web import live
from assistant.web.filters import LARGEST_ID, Filters, menu
from assistant.web.live import Piece

PAGE = 30
# Text has no index, so one page of a search reads at most this many runs, and offers to go on.
SEARCHED = 20_000
GROUPS = {"open": Run.OPEN, "failures": Run.FAILURES}
UNATTENDED = [kind for kind in Run.Kind if kind != Run.Kind.CHAT]


class RunFilters(Filters):
    status = menu(
        "Status",
        [("", "Any status"), ("open", "Still open"), ("failures", "Any failure"), *Run.Status.choices],
    )
    kind = menu("Kind", [("", "All but chat"), ("all", "Any kind"), *Run.Kind.choices])
    scope = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID, widget=forms.HiddenInput)
    before = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)

    def runs(self) -> QuerySet[Run]:
        status, kind = self.asked.get("status"), self.asked.get("kind")
        statuses = GROUPS.get(status, [status]) if status else Run.Status.values
        kinds = Run.Kind.values if kind == "all" else [kind] if kind else UNATTENDED
        # Both are named even when any will do, so that an index gives the newest of each at once.
        runs = Run.objects.filter(status__in=statuses, kind__in=kinds)
        if scope := self.asked.get("scope"):
            runs = runs.filter(conversation=scope)
        if before := self.asked.get("before"):
            runs = runs.filter(pk__lt=before)
        return runs.order_by("-pk")


@live.page
def pieces(query: str) -> Iterator[Piece]:
    filters = RunFilters(query)
    runs, edge = filters.runs(), None
    if "q" in filters.asked:
        newest = filters.asked.get("before") or runs.values_list("pk", flat=True).first() or 0
        runs = runs.filter(pk__gt=newest - SEARCHED).filter(
            filters.matching("title", "instruction", "result", "error")
        )
        edge = filters.runs().filter(pk__lte=newest - SEARCHED).first()
    found = list(runs[: PAGE + 1])
    if len(found) > PAGE:
        before, edge = found[PAGE - 1].pk, None
    else:
        before = edge.pk + 1 if edge else 0
    context = {
        "runs": found[:PAGE],
        "edge": edge,
        "narrowed": bool(filters.asked),
        "back": filters.link(before=None) if "before" in filters.asked else "",
        "on": filters.link(before=before) if before else "",
    }
    yield Piece("runs", "assistant/run_page.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    filters = RunFilters(query := request.GET.urlencode())
    scope = Conversation.objects.filter(pk=filters.asked.get("scope", 0)).first()
    context = {"filters": filters, "scope": scope, "unscoped": filters.link(scope=None, before=None)}
    return live.render(request, "assistant/runs.html", pieces, context, query=query)

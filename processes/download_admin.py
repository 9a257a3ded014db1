from collections.abc import Callable

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from assistant.admin import ReadOnly
from assistant.errors import Failed
from processes.downloads import actions, wording
from processes.models import Download


def _for_each(act: Callable[[Download], str | None]) -> Callable[..., None]:
    @admin.action(description=f"{act.__name__.capitalize()} the selected downloads")
    def apply(page: admin.ModelAdmin, request: HttpRequest, selected: QuerySet[Download]) -> None:
        for download in selected:
            try:
                page.message_user(request, f"{download}: {act(download) or download.status}")
            except Failed as error:
                page.message_user(request, f"{download}: {error}", messages.WARNING)

    apply.__name__ = act.__name__
    return apply


@admin.register(Download)
class DownloadAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["id", "__str__", "state", "progress", "folder", "created_at", "error"]
    list_display_links = ["id", "__str__"]
    list_filter = ["status", "by_assistant", "created_at"]
    list_select_related = ["owner"]
    search_fields = ["url", "name", "folder", "error"]
    exclude = ["header"]
    actions = [
        _for_each(act)
        for act in (actions.pause, actions.resume, actions.cancel, actions.retry, actions.verify)
    ]

    @admin.display(description="status", ordering="status")
    def state(self, download: Download) -> str:
        return download.observed_status

    def progress(self, download: Download) -> str:
        return wording.progress(download)

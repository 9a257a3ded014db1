from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern

from assistant.admin import ReadOnly
from assistant.errors import Failed
from processes import background, output, ports
from processes.models import Command, Launch, Port


@admin.register(Command)
class CommandAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["name", "status", "pid", "port", "healthy", "line", "started_by", "detail"]
    list_filter = ["status", "healthy", "autostart", "environment"]
    search_fields = ["name", "argv", "workdir", "started_by"]
    readonly_fields = ["pid", "log_path"]
    actions = ["stop", "restart"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Command]:
        background.observe_all()
        return super().get_queryset(request).select_related("launch")

    @admin.action(description="Stop the selected background commands")
    def stop(self, request: HttpRequest, selected: QuerySet[Command]) -> None:
        self._each(request, selected, background.stop)

    @admin.action(description="Restart the selected background commands")
    def restart(self, request: HttpRequest, selected: QuerySet[Command]) -> None:
        self._each(request, selected, background.restart)

    def _each(
        self, request: HttpRequest, selected: QuerySet[Command], act: Callable[[Command], object]
    ) -> None:
        for command in selected:
            try:
                act(command)
                self.message_user(request, f"“{command}”: {command.status}.")
            except Failed as error:
                self.message_user(request, str(error), messages.WARNING)


@admin.register(Launch)
class LaunchAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["id", "line", "status", "command", "run", "pid", "started_at", "error"]
    list_display_links = ["id", "line"]
    list_filter = ["status", "timed_out", "machine"]
    search_fields = ["argv", "error", "command__name"]
    readonly_fields = ["log_path", "last_output"]

    def last_output(self, launch: Launch) -> str:
        return output.tail(launch)


@admin.register(Port)
class PortAdmin(ReadOnly, admin.ModelAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if url.name == "processes_port_changelist"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        listeners = ports.listeners()
        context = {"title": "Listening ports", "listeners": listeners, "caveat": ports.caveat(listeners)}
        return TemplateResponse(
            request, "processes/port_admin.html", self.admin_site.each_context(request) | context
        )

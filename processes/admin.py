from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern

from assistant.admin import ReadOnly, each
from processes import background, environment_changes, output, ports
from processes.downloads import actions as downloads
from processes.downloads import wording
from processes.models import Command, Download, Environment, Launch, Port


@admin.register(Command)
class CommandAdmin(ReadOnly):
    list_display = ["name", "status", "pid", "port", "healthy", "line", "started_by", "detail"]
    list_filter = ["status", "healthy", "autostart", "environment"]
    search_fields = ["name", "argv", "workdir", "started_by"]
    readonly_fields = ["pid", "log_path"]
    actions = [
        each(background.stop, "Stop the selected background commands", "Asked to stop"),
        each(background.restart, "Restart the selected background commands", "Asked to restart"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Command]:
        background.observe_all()
        return super().get_queryset(request).select_related("launch")


@admin.register(Launch)
class LaunchAdmin(ReadOnly):
    list_display = ["id", "line", "status", "command", "run", "pid", "started_at", "error"]
    list_display_links = ["id", "line"]
    list_filter = ["status", "timed_out", "machine"]
    search_fields = ["argv", "error", "command__name"]
    readonly_fields = ["log_path", "last_output"]

    def last_output(self, launch: Launch) -> str:
        return output.tail(launch)


@admin.register(Port)
class PortAdmin(ReadOnly):
    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if url.name == "processes_port_changelist"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        listeners = ports.listeners()
        context = {"title": "Listening ports", "listeners": listeners, "caveat": ports.caveat(listeners)}
        return TemplateResponse(
            request, "processes/port_admin.html", self.admin_site.each_context(request) | context
        )


@admin.register(Download)
class DownloadAdmin(ReadOnly):
    list_display = ["id", "__str__", "state", "progress", "folder", "created_at", "error"]
    list_display_links = ["id", "__str__"]
    list_filter = ["status", "created_at"]
    list_select_related = ["owner"]
    search_fields = ["url", "name", "folder", "error"]
    exclude = ["header"]
    actions = [
        each(downloads.pause, "Pause the selected downloads", "Paused"),
        each(downloads.resume, "Resume the selected downloads", "Resumed"),
        each(downloads.cancel, "Cancel the selected downloads, and delete what has arrived", "Cancelled"),
        each(downloads.retry, "Retry the selected downloads", "Retried"),
        each(downloads.verify, "Verify the selected downloads"),
    ]

    @admin.display(description="status", ordering="status")
    def state(self, download: Download) -> str:
        return download.observed_status

    def progress(self, download: Download) -> str:
        return wording.progress(download)


@admin.register(Environment)
class EnvironmentAdmin(ReadOnly):
    list_display = ["name", "kind", "enabled", "network", "commands"]
    list_filter = ["kind", "enabled", "network"]
    search_fields = ["name", "root"]
    actions = [each(environment_changes.enable, "Enable the selected environments"), "disable", "delete"]

    def commands(self, environment: Environment) -> str:
        return ", ".join(held.name for held in environment_changes.held_by(environment))

    @admin.action(description="Disable the selected environment…")
    def disable(self, request: HttpRequest, selected: QuerySet[Environment]) -> HttpResponse | None:
        return self._confirm(request, selected, "environment-disable")

    @admin.action(description="Delete the selected environment…")
    def delete(self, request: HttpRequest, selected: QuerySet[Environment]) -> HttpResponse | None:
        return self._confirm(request, selected, "environment-delete")

    def _confirm(
        self, request: HttpRequest, selected: QuerySet[Environment], page: str
    ) -> HttpResponse | None:
        if len(selected) == 1:
            return redirect(page, selected[0].pk)
        self.message_user(request, "Select one, to see which commands that would stop.", messages.WARNING)
        return None

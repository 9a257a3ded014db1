from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from assistant.admin import ReadOnly
from processes import environment_changes as changes
from processes.models import Environment


@admin.register(Environment)
class EnvironmentAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["name", "kind", "enabled", "network", "commands"]
    list_filter = ["kind", "enabled", "network"]
    search_fields = ["name", "root"]
    actions = ["enable", "disable", "delete"]

    def commands(self, environment: Environment) -> str:
        return ", ".join(held.name for held in changes.held_by(environment))

    @admin.action(description="Enable the selected environments")
    def enable(self, request: HttpRequest, selected: QuerySet[Environment]) -> None:
        for environment in selected:
            self.message_user(request, changes.enable(environment))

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

"""Tasks in Django admin. They change only through `scheduler.tasks`."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from assistant import wording
from assistant.admin import ReadOnly
from assistant.errors import Failed
from assistant.web.actions import explain
from scheduler import tasks
from scheduler.models import Task
from scheduler.web import outcomes


class StateFilter(admin.SimpleListFilter):
    title = parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return outcomes.STATE_NAMES

    def queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> QuerySet[Task]:
        return queryset.filter(outcomes.STATES.get(self.value() or "", Q()))


@admin.register(Task)
class TaskAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["title", "action", "in_words", "next_run_at", "state", "streak", "last_error", "problem"]
    list_filter = [StateFilter, "action", ("problem", admin.EmptyFieldListFilter), "next_run_at"]
    search_fields = ["title", "text", "problem"]
    readonly_fields = ["in_words", "next_run_at", "state", "streak", "last_error", "problem", "origin"]
    actions = ["enable", "disable", "run_now"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return outcomes.with_last_error(super().get_queryset(request))

    @admin.display(description="schedule")
    def in_words(self, task: Task) -> str:
        return f"{task.rule.describe()} ({task.zone})"

    @admin.display(description="last error")
    def last_error(self, task: Any) -> str:
        return Truncator(task.last_error or "").chars(160)

    # Django's own delete action is kept for its confirmation page.
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def delete_model(self, request: HttpRequest, obj: Task) -> None:
        tasks.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> None:
        for task in queryset:
            tasks.delete(task)

    @admin.action(description="Enable the selected tasks")
    def enable(self, request: HttpRequest, selected: QuerySet[Task]) -> None:
        self._each(request, selected, tasks.enable, "Enabled")

    @admin.action(description="Disable the selected tasks")
    def disable(self, request: HttpRequest, selected: QuerySet[Task]) -> None:
        self._each(request, selected, tasks.disable, "Disabled")

    @admin.action(description="Run the selected tasks now")
    def run_now(self, request: HttpRequest, selected: QuerySet[Task]) -> None:
        self._each(request, selected, tasks.run_now, "Started")

    def _each(
        self, request: HttpRequest, selected: QuerySet[Task], act: Callable[[Task], object], verb: str
    ) -> None:
        done = 0
        for task in selected:
            try:
                act(task)
                done += 1
            except (ValidationError, Failed) as error:
                self.message_user(request, f"{task}: {explain(error)}", messages.WARNING)
        self.message_user(request, f"{verb} {wording.counted(done, 'task')}.")

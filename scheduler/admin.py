"""Tasks in Django admin. They change only through `scheduler.tasks`."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from assistant.admin import ReadOnly, each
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
class TaskAdmin(ReadOnly):
    list_display = ["title", "action", "in_words", "next_run_at", "state", "streak", "last_error", "problem"]
    list_filter = [StateFilter, "action", ("problem", admin.EmptyFieldListFilter), "next_run_at"]
    search_fields = ["title", "text", "problem"]
    readonly_fields = ["in_words", "next_run_at", "state", "streak", "last_error", "problem", "origin"]
    actions = [
        each(tasks.enable, "Enable the selected tasks", "Enabled"),
        each(tasks.disable, "Disable the selected tasks", "Disabled"),
        each(tasks.run_now, "Run the selected tasks now", "Started"),
    ]
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return outcomes.with_last_error(super().get_queryset(request))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        """The model's own order begins with settings that most tasks leave blank."""
        return list(dict.fromkeys([*self.list_display, "text", *super().get_fields(request, obj)]))

    @admin.display(description="schedule")
    def in_words(self, task: Task) -> str:
        return f"{task.rule.describe()} ({task.zone})"

    @admin.display(description="last error")
    def last_error(self, task: Any) -> str:
        return Truncator(task.last_error or "").chars(160)

    # Django's own delete action is kept for its confirmation page.
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        effects = [
            "Its open runs are cancelled.",
            "Its grants and shared context go. Its runs' records stay.",
        ]
        return [part for task in objs for part in (str(task), effects)], {"tasks": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Task) -> None:
        tasks.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Task]) -> None:
        for task in queryset:
            tasks.delete(task)

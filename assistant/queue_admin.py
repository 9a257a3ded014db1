"""django-q2 in the admin. Its own pages would let a message be dropped or any function be scheduled."""

from django.contrib import admin
from django.utils.text import Truncator
from django_q import admin as theirs
from django_q.models import Failure, OrmQ, Schedule, Success

from assistant import vault
from assistant.admin import ReadOnly

admin.site.unregister([Failure, OrmQ, Schedule, Success])


@admin.register(OrmQ)
class QueueAdmin(ReadOnly):
    list_display = ["id", "key", "func", "args", "lock"]
    list_filter = ["key"]
    search_fields = ["key"]
    fields = ["key", "func", "args", "lock"]


@admin.register(Schedule)
class ScheduleAdmin(ReadOnly, theirs.ScheduleAdmin):  # type: ignore[misc]
    list_display = ["id", "name", "func", "schedule_type", "next_run"]


@admin.register(Failure)
class FailureAdmin(ReadOnly):
    list_display = ["func", "cluster", "stopped", "short_error"]
    list_filter = ["cluster", "stopped"]
    search_fields = ["func"]
    fields = ["func", "cluster", "started", "stopped", "error"]

    def error(self, failure: Failure) -> str:
        """django-q2 stored it as it was raised."""
        return vault.redact(str(failure.result))

    @admin.display(description="error")
    def short_error(self, failure: Failure) -> str:
        return Truncator(self.error(failure)).chars(160)

from django.urls import path

from scheduler.web.views import calendar, crontabs, editing, listing, overview, reminders, task

urlpatterns = [
    path("tasks/", listing.listing, name="tasks"),
    path("tasks/calendar/", calendar.page, name="task-calendar"),
    path("tasks/export/", listing.export, name="task-export"),
    path("tasks/import/", listing.load, name="task-import"),
    path("tasks/import/crontab/", crontabs.page, name="task-crontab"),
    path("tasks/new/", editing.edit, name="task-new"),
    path("tasks/preview/", editing.preview, name="task-preview"),
    path("tasks/first/", overview.first_task, name="task-first"),
    path("tasks/zone/", overview.decide_zone, name="task-zone"),
    path("tasks/<int:pk>/", task.page, name="task"),
    path("tasks/<int:pk>/edit/", editing.edit, name="task-edit"),
    path("tasks/<int:pk>/enable/", task.enable, name="task-enable"),
    path("tasks/<int:pk>/disable/", task.disable, name="task-disable"),
    path("tasks/<int:pk>/run/", task.run_now, name="task-run"),
    path("tasks/<int:pk>/revoke/", task.revoke, name="task-revoke"),
    path("tasks/<int:pk>/reset/", task.reset_context, name="task-reset"),
    path("tasks/<int:pk>/delete/", task.delete, name="task-delete"),
    path("reminders/<int:pk>/snooze/", reminders.snooze, name="reminder-snooze"),
    path("reminders/<int:pk>/done/", reminders.done, name="reminder-done"),
]

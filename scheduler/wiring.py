"""Plugs the scheduler into the core."""

from django.utils.module_loading import import_string

from assistant import plugins
from assistant.agent import grants
from scheduler import readiness, reports, tasks

plugins.services["clock"] = "scheduler.clock.run"
plugins.sponsor_finders.append(tasks.sponsor_of)
plugins.navigation.append(("Tasks", "tasks", "calendar"))
# By name, so that commands start without the web code.
plugins.overview_panels.append("scheduler.web.views.overview.panels")
plugins.notice_controls.append(lambda notice: import_string("scheduler.web.views.reminders.controls")(notice))
plugins.notice_relations.append("run__snooze")
plugins.run_ended.connect(reports.on_run_ended)
plugins.setup_changed.connect(readiness.on_setup_changed)
grants.KINDS["schedule"] = grants.Kind("Schedule tasks, with no more grants than its own")

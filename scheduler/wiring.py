"""Plugs the scheduler into the core."""

from datetime import timedelta
from functools import partial

from django.db.models.signals import post_delete
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.agent import grants
from processes import launches
from scheduler import checks, deliverables, progress, readiness, reports, snoozes, stages, tasks
from scheduler.models import Stage

plugins.services["clock"] = "scheduler.clock.run"
plugins.sponsor_finders.append(tasks.sponsor_of)
plugins.main_navigation.append(("Tasks", "tasks", "calendar"))
# By name, so that commands start without the web code.
plugins.overview_panels.insert(0, "scheduler.web.views.overview.panels")
plugins.notice_controls.append(lambda notice: import_string("scheduler.web.views.reminders.controls")(notice))
plugins.reminder_buttons["Snooze 10 min"] = snoozes.snooze
plugins.reminder_buttons["Snooze 1 hour"] = partial(snoozes.snooze, span=timedelta(hours=1))
plugins.reminder_buttons["Done"] = snoozes.mark_done
plugins.notice_relations.append("run__snooze")
plugins.run_ended.connect(reports.on_run_ended)
plugins.run_ended.connect(progress.on_run_ended)
plugins.inspectors.append(checks.inspect)
plugins.run_panels.append("scheduler.web.views.stages.panels")
launches.started.connect(progress.on_launch_started)
launches.ended.connect(progress.on_launch_ended)
post_delete.connect(stages.on_deleted, Stage)
plugins.setup_changed.connect(readiness.on_setup_changed)
grants.KINDS["schedule"] = grants.Kind("Schedule tasks, with no more grants than its own")
plugins.deliverables["task"] = deliverables.task
plugins.pruners.append("scheduler.upkeep.prune")
plugins.needed_runs.append("scheduler.upkeep.needed_runs")
plugins.examiners.append("scheduler.upkeep.examine")

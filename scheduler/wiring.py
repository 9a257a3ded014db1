"""Plugs the scheduler into the core."""

from assistant import plugins
from assistant.agent import grants
from scheduler import readiness, reports, tasks

plugins.services["clock"] = "scheduler.clock.run"
plugins.sponsor_finders.append(tasks.sponsor_of)
plugins.navigation.append(("Tasks", "tasks", "calendar"))
plugins.run_ended.connect(reports.on_run_ended)
plugins.setup_changed.connect(readiness.on_setup_changed)
grants.KINDS["schedule"] = grants.Kind("Schedule tasks, with no more grants than its own")

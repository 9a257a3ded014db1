"""Plugs this app into the core."""

from django.db.models.signals import post_delete
from django.utils.module_loading import import_string

from assistant import plugins
from assistant.agent import grants
from processes import addresses, command_grants, foreground, launches
from processes.downloads import actions as download_actions
from processes.downloads import queue as download_queue
from processes.models import Launch

plugins.navigation += [("Commands", "commands", "terminal"), ("Ports", "ports", "plug")]
plugins.overview_panels.append("processes.web.commands.panel")
plugins.navigation.append(("Downloads", "downloads", "download"))
plugins.overview_panels.append("processes.web.downloads.panel")
plugins.sweeping.connect(download_queue.on_sweep)
plugins.run_ended.connect(download_actions.on_run_ended)
grants.KINDS["download"] = grants.Kind("Download from public addresses to new files in its working directory")
grants.KINDS["web"] = grants.Kind(
    narrowed="Reach {}, even if it is local or private", clean=addresses.clean_host, example="web:HOST"
)

plugins.services[launches.WATCHER] = "processes.watcher.run"
plugins.sweeping.connect(launches.on_sweep)
plugins.sweeping.connect(lambda **_: import_string("processes.watcher.wake_if_needed")(), weak=False)
post_delete.connect(launches.discard, Launch)
plugins.machine_retired.connect(launches.on_machine_retired)
plugins.navigation.append(("Environments", "environments", "shield"))
plugins.run_ended.connect(foreground.on_run_ended)
grants.KINDS.update(command_grants.KINDS)
plugins.deliverables["download"] = lambda *step: import_string("processes.deliverables.download")(*step)
plugins.deliverables["command"] = lambda *step: import_string("processes.deliverables.command")(*step)
plugins.pruners.append("processes.upkeep.prune")
plugins.needed_runs.append("processes.upkeep.needed_runs")
plugins.examiners.append("processes.upkeep.examine")
plugins.after_restore.append("processes.upkeep.after_restore")

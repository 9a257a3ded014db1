from processes.models.commands import Command, Port
from processes.models.downloads import Download
from processes.models.environments import Environment
from processes.models.launches import Excerpt, Launch

__all__ = ["Command", "Download", "Environment", "Excerpt", "Launch", "Port"]

from assistant.agent.tool import Tool
from processes.command_tools import ManageCommand, RunCommand
from processes.downloads.tools import DownloadFile, ManageDownload
from processes.fetching import FetchUrl

TOOLS: list[type[Tool]] = [RunCommand, ManageCommand, FetchUrl, DownloadFile, ManageDownload]

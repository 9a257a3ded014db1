from assistant.agent.tool import Tool
from processes.command_tools import ManageCommand, RunCommand
from processes.downloads.tools import DownloadFile, ManageDownload

TOOLS: list[type[Tool]] = [
    RunCommand,
    ManageCommand,
    DownloadFile,
    ManageDownload,
]

"""The download tool."""

import asyncio

from django.db import connection

from assistant.agent import workdir
from assistant.agent.tool import Job, Tool, ToolError
from processes.downloads import actions, wording
from processes.models import Download

LOOK_SECONDS = 0.25


class DownloadFile(Tool):
    """Download a URL to a new file in the working directory, and wait for the result."""

    name = "download_file"
    url: str
    path: str
    sha256: str | None = None

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return "download" in job.grants

    def apply(self, job: Job) -> None:
        # After a crash the call finds its download, and only goes on waiting.
        if Download.objects.filter(call=job.call).exists():
            return
        root, path = workdir.root(job.run), workdir.locate(job.run, self.path.strip())
        # Git runs what its own folder names.
        if ".git" in map(str.casefold, path.relative_to(root).parts):
            raise ToolError("Nothing may be downloaded into .git.")
        if path.is_file():
            raise ToolError(f"{self.path} already exists, and a download replaces nothing. Use another path.")
        to = f"{path}/" if path == root or self.path.endswith("/") else str(path)
        actions.add(self.url, to, sha256=self.sha256 or "", call=job.call)

    async def perform(self, job: Job) -> str:
        while (download := await asyncio.to_thread(_look, job)) and download.is_open:
            await asyncio.sleep(LOOK_SECONDS)
        if not download or download.status == Download.Status.CANCELLED:
            raise ToolError("The user cancelled the download, so there is no file.")
        if download.status == Download.Status.FAILED:
            raise ToolError(f"The download failed, so there is no file. {download.error}")
        return f"Downloaded to {download.path}. {wording.proof(download)}"


def _look(job: Job) -> Download | None:
    try:
        return Download.objects.filter(call=job.call).first()
    finally:
        connection.close()

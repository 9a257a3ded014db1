"""The assistant's tools for downloads."""

from typing import Literal

from pydantic import Field

from assistant.agent import workdir
from assistant.agent.tool import Job, Tool, ToolError
from assistant.models import Call
from processes.downloads import actions, wording
from processes.models import Download
from processes.polling import off_loop, until

MOST_LISTED = 20


class DownloadFile(Tool):
    """Download a URL to a new file in the working directory, and wait for the result."""

    name = "download_file"
    uses_disk = True
    url: str
    path: str
    sha256: str | None = None
    background: bool | None = Field(None, description="Do not wait")

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return "download" in job.grants

    def receipt(self) -> tuple[str, str]:
        return Call.Deed.DOWNLOAD, f"{self.url} to {self.path}" + " (queued)" * bool(self.background)

    def apply(self, job: Job) -> str | None:
        # After a crash the call finds its download, and only goes on waiting.
        if Download.objects.filter(call=job.call).exists():
            return None
        root, path = workdir.root(job.run), workdir.locate(job.run, self.path.strip())
        # Git runs what its own folder names.
        if ".git" in map(str.casefold, path.relative_to(root).parts):
            raise ToolError("Nothing may be downloaded into .git.")
        if path.is_file():
            raise ToolError(f"{self.path} already exists, and a download replaces nothing. Use another path.")
        to = f"{path}/" if self.path.strip().endswith("/") else str(path)
        background = bool(self.background)
        download = actions.add(self.url, to, sha256=self.sha256 or "", call=job.call, background=background)
        if background:
            return (
                f"Download {download.pk} is queued, and there is no file yet. The user is told when it ends."
            )
        return None

    async def perform(self, job: Job) -> str:
        await until(lambda: not Download.objects.open().filter(call=job.call).exists())
        download = await off_loop(Download.objects.filter(call=job.call).first)
        if not download or download.status == Download.Status.CANCELLED:
            raise ToolError("The user cancelled the download, so there is no file.")
        if download.status == Download.Status.FAILED:
            raise ToolError(f"The download failed, so there is no file. {download.error}")
        return f"Downloaded to {download.path}. {wording.proof(download)}"


class ManageDownload(Tool):
    """Check or cancel a download that you started. With no id, list the latest."""

    name = "manage_download"
    action: Literal["status", "cancel"]
    id: int | None = Field(None, lt=2**31)

    @classmethod
    def is_offered(cls, job: Job) -> bool:
        return DownloadFile.is_offered(job)

    def receipt(self) -> tuple[str, str]:
        return (Call.Deed.DOWNLOAD, f"Cancel {self.id}") if self.action == "cancel" else super().receipt()

    def apply(self, job: Job) -> str:
        own = Download.objects.filter(run__conversation=job.run.conversation_id).select_related("owner")
        if self.action == "status" and not self.id:
            lines = map(_standing, own.order_by("-pk")[:MOST_LISTED])
            return "\n".join(lines) or "You have started no download."
        if not (download := own.filter(pk=self.id or 0).first()):
            raise ToolError(
                "You started no download with that id. Ask for the status with none to list them."
            )
        if self.action == "cancel":
            actions.cancel(download)
        return _standing(download)


def _standing(download: Download) -> str:
    if download.status == Download.Status.COMPLETED:
        detail = f"{wording.proof(download)} The file is {download.on_disk}."
    else:
        detail = wording.progress(download)
    parts = f"Download {download.pk}, to {download.path}: {download.observed_status}.", detail, download.error
    return " ".join(filter(None, parts))

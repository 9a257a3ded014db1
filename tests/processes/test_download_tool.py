import pytest

from assistant import runs
from assistant.models import Call, Run
from processes.downloads import actions, queue
from processes.models import Download
from tests.support.file_server import BODY, FileServer
from tests.support.waiting import wait_for

LOCAL = ["download", "web:127.0.0.1"]


@pytest.fixture
def ask(desk, model, depot):
    """Has the model make one call that starts a download, and returns that call."""

    def ask(allow=LOCAL, meanwhile=lambda download: None, **arguments):
        model.calls("download_file", **{"url": depot.files.url, "path": "in/file.bin"} | arguments)
        desk.queue(allow=allow)
        with desk.working():
            meanwhile(wait_for(lambda: Download.objects.first()))
            queue.work()
        return Call.objects.get()

    return ask


def test_the_tool_is_sent_only_with_its_grant(desk, model, files):
    model.calls("download_file", url=files.url, path="x")
    desk.run(allow=["web:127.0.0.1"])
    assert "download_file" not in model.requests[0].tools and not Download.objects.exists()


def test_it_waits_for_the_file_and_stays_out_of_the_chat(ask, desk):
    call = ask()
    assert (call.state, "1,000 bytes arrived" in call.result) == ("done", True)
    assert ((desk.workdir / "in/file.bin").read_bytes(), desk.notices()) == (BODY, [])


def test_the_model_is_told_of_a_failure(ask):
    call = ask(sha256="0" * 64)
    assert (call.state, "checksum differs" in call.result) == ("failed", True)


def test_the_model_is_told_of_a_cancel(ask):
    assert "The user cancelled" in ask(meanwhile=actions.cancel).result


def test_cancelling_the_run_cancels_its_download(ask, files):
    ask(meanwhile=lambda download: runs.cancel(Run.objects.get()))
    assert (Download.objects.get().status, files.requests) == ("cancelled", [])


@pytest.mark.parametrize("path", ["../x", "link/x", ".git/config", "mine.txt"])
def test_it_makes_only_new_files_in_the_working_directory(desk, model, files, tmp_path, path):
    (desk.workdir / "link").symlink_to(tmp_path)
    desk.write("mine.txt", "mine")
    model.calls("download_file", url=files.url, path=path)
    desk.run(allow=LOCAL)
    state = "refused" if path.endswith("/x") else "failed"
    assert (Call.objects.get().state, Download.objects.count()) == (state, 0)


def test_a_link_made_after_the_check_is_not_followed(ask, desk, tmp_path):
    call = ask(meanwhile=lambda download: (desk.workdir / "in").symlink_to(tmp_path))
    assert (call.state, list(tmp_path.iterdir())) == ("failed", [])


def test_a_local_server_needs_a_grant_that_names_it(ask, files):
    call = ask(["download", "web:127.0.0.1"], url=files.url.replace("127.0.0.1", "localhost"))
    assert ("needs the grant web:localhost" in call.result, files.requests) == (True, [])


def test_a_granted_name_is_still_sent_as_the_host(ask, files, monkeypatch):
    monkeypatch.setattr("processes.addresses.resolve", lambda *_: ["127.0.0.1"])
    assert ask(url=files.url.replace("127.0.0.1", "localhost")).state == "done"
    assert files.requests[0]["Host"] == f"localhost:{files.server_port}"


def test_a_redirect_to_a_local_server_that_is_not_allowed_is_refused(ask, files):
    with FileServer() as other:
        files.redirects(other.url)
        call = ask(["download", f"web:127.0.0.1:{files.server_port}"])
    assert (call.result.count("Refused"), len(files.requests), other.requests) == (1, 1, [])


def test_a_background_download_outlives_its_run_and_gives_notice(desk, model, depot):
    model.calls("download_file", url=depot.files.url, path="file.bin", background=True)
    scope = desk.run(allow=LOCAL).conversation
    assert ("no file yet" in Call.objects.get().result, Download.objects.get().status) == (True, "queued")
    queue.work()
    assert (depot.file.read_bytes(), desk.notices()[0].heading) == (BODY, "Downloaded file.bin")
    model.calls("manage_download", action="status")
    desk.run(conversation=scope)
    assert "completed. 1,000 bytes arrived" in Call.objects.latest("pk").result


def test_a_run_sees_and_cancels_only_its_own_downloads(desk, model, depot):
    theirs = depot.add()
    model.calls("download_file", url=depot.files.url, path="mine.bin", background=True)
    for pk in (theirs.pk, theirs.pk + 1, theirs.pk + 1):
        model.calls("manage_download", action="cancel", id=pk)
    model.calls("manage_download", action="status")
    desk.run(allow=LOCAL)
    _, refused, cancelled, again, listed = Call.objects.order_by("pk")
    assert (refused.state, cancelled.state, again.state) == ("failed", "done", "failed")
    assert listed.result == f"Download {theirs.pk + 1}, to {desk.workdir}/mine.bin: cancelled."
    assert Download.objects.get(pk=theirs.pk).status == "queued"

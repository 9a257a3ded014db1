import errno
import gzip
import hashlib
import os
import socket
import tracemalloc

import pytest
from django.utils import timezone

from assistant import vault
from assistant.errors import Failed
from processes.downloads import actions, partial, queue, transfer
from processes.models import Download
from tests.support.file_server import BODY, FileServer
from tests.support.waiting import wait_for

SUM = hashlib.sha256(BODY).hexdigest()
OTHER = BODY[::-1]
LONG_AGO = "Mon, 01 Jan 2024 00:00:00 GMT"


def test_a_verified_file_appears_with_one_notice(depot, bare_desk):
    download = depot.fetch(sha256=SUM)
    queue.work()  # A redelivered message.
    assert (download.status, depot.file.read_bytes(), depot.names()) == ("completed", BODY, ["file.bin"])
    (notice,) = bare_desk.notices()
    assert (notice.tone, "checksum matches" in notice.text, len(depot.files.requests)) == ("good", True, 1)


def test_an_empty_file_and_a_new_folder_are_fine(depot, files):
    files.once(body=b"")
    assert depot.fetch(to=depot.folder / "a/b/empty").path.read_bytes() == b""


@pytest.mark.parametrize(
    ("first", "then", "expected", "ranges"),
    [
        ({}, {}, BODY, [None, "bytes=400-"]),
        ({}, {"ranges": "ignored"}, BODY, [None, "bytes=400-"]),
        ({}, {"body": OTHER, "etag": '"2"'}, OTHER, [None, "bytes=400-"]),
        ({}, {"body": OTHER, "etag": '"2"', "ranges": "careless"}, OTHER, [None, "bytes=400-", None]),
        ({}, {"body": OTHER * 2}, OTHER * 2, [None, "bytes=400-", None]),
        ({}, {"ranges": "misplaced"}, BODY, [None, "bytes=400-", None]),
        ({"etag": None}, {"body": OTHER, "ranges": "careless"}, OTHER, [None, None]),
        ({"etag": 'W/"1"'}, {"body": OTHER, "etag": 'W/"1"'}, OTHER, [None, None]),
        (dated := {"etag": None, "headers": {"Last-Modified": LONG_AGO}}, dated, BODY, [None, "bytes=400-"]),
    ],
    ids="honest ignored changed careless grown misplaced unversioned weak dated".split(),  # noqa: SIM905
)
def test_resuming_trusts_only_what_the_response_proves(depot, files, first, then, expected, ranges):
    files.once(cut=400, **{"body": BODY, "etag": '"1"'} | first)
    files.usual = then
    assert depot.fetch().status == "completed"
    assert (depot.file.read_bytes(), files.ranges) == (expected, ranges)


def test_a_refused_range_starts_again(depot, files):
    files.once(cut=400)
    files.once(status=416)
    assert depot.fetch().path.read_bytes() == BODY


def test_a_short_body_never_completes_or_touches_the_old_file(depot, files, bare_desk):
    depot.file.write_text("old")
    files.usual = {"cut": 600, "ranges": "ignored"}
    download = depot.fetch(replace=True)
    assert (download.status, depot.file.read_text()) == ("failed", "old")
    assert "600 bytes, expected 1000" in download.error
    assert "Tried 3 times" in bare_desk.notices()[0].text
    files.usual = {}
    actions.retry(download)
    assert (depot.finish(download).path.read_bytes(), files.ranges[-1]) == (BODY, "bytes=600-")


def test_a_wrong_checksum_shows_both_hashes_and_keeps_the_old_file(depot):
    depot.file.write_text("old")
    download = depot.fetch(sha256="ab" * 32, replace=True)
    assert (download.status, depot.file.read_text(), depot.names()) == ("failed", "old", ["file.bin"])
    assert SUM in download.error and "ab" * 32 in download.error


def test_tries_that_get_further_are_not_counted(depot, files):
    files.usual = {"cut": 100}
    assert (depot.fetch().path.read_bytes(), len(files.requests)) == (BODY, 10)


def test_only_passing_statuses_are_tried_again(depot, files):
    files.once(status=503)
    files.once(status=404)
    download = depot.fetch()
    assert (download.error, len(files.requests), depot.names()) == (
        "The server answered 404 Not Found.",
        2,
        [],
    )


def test_retry_after_is_honoured_unless_the_user_insists(depot, files):
    files.once(status=429, headers={"Retry-After": "600"})
    download = depot.add()
    with depot.working():
        depot.wait(download, failures=1)
        assert (download.retry_at - timezone.now()).total_seconds() > 500
        actions.retry(download)
    assert depot.file.read_bytes() == BODY


def test_a_server_that_is_down_is_named(depot):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        download = depot.fetch(f"http://127.0.0.1:{closed.getsockname()[1]}/x")
    assert "Could not connect to 127.0.0.1" in download.error


def test_a_connection_that_goes_silent_is_made_again(depot, files, monkeypatch):
    monkeypatch.setattr("processes.downloads.line.SILENCE_SECONDS", 0.5)
    files.stalls()
    assert (depot.fetch().path.read_bytes(), files.ranges[-1]) == (BODY, "bytes=400-")


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ('attachment; filename="../../x"', "x"),
        ("attachment; filename*=UTF-8''..%2F..%2Fcaf%C3%A9.txt", "café.txt"),
        ('attachment; filename=".bashrc"', "bashrc"),
        ('attachment; filename=".."', "data.bin"),
        (None, "data.bin"),
    ],
)
def test_a_name_from_the_server_stays_in_the_chosen_folder(depot, files, disposition, name):
    files.once(headers={"Content-Disposition": disposition})
    assert (depot.fetch(to=depot.folder).path, depot.names()) == (depot.folder / name, [name])


def test_a_compressed_transfer_is_unpacked_and_never_resumed(depot, files):
    files.usual = {"body": gzip.compress(BODY), "headers": {"Content-Encoding": "gzip"}}
    files.once(cut=400)
    assert (depot.fetch(sha256=SUM).path.read_bytes(), files.ranges) == (BODY, [None, None])
    assert depot.fetch(to=depot.folder / "a.tar.gz").path.read_bytes() == files.usual["body"]


def test_half_a_compressed_stream_is_not_a_file(depot, files):
    headers = {"Content-Encoding": "gzip", "Content-Length": None}
    files.usual = {"body": gzip.compress(BODY)[:400], "headers": headers}
    assert (depot.fetch().status, depot.names()) == ("failed", [])


def test_memory_does_not_grow_with_the_file(depot, files):
    files.once(body=gzip.compress(bytes(60_000_000), 1), headers={"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        assert depot.fetch().received == 60_000_000
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
        depot.file.unlink(missing_ok=True)


def test_with_no_declared_length_it_says_what_is_unproven(depot, files, bare_desk):
    files.once(headers={"Content-Length": None})
    assert depot.fetch().path.read_bytes() == BODY
    assert "nothing proves" in bare_desk.notices()[0].text


def test_a_file_too_big_for_the_disk_is_refused_at_once(depot, files):
    files.once(headers={"Content-Length": 10**18})
    assert "not enough space" in depot.fetch().error


def test_a_full_disk_fails_it_and_a_retry_goes_on(depot, files, monkeypatch):
    def fill(self, data):
        self.file.write(data[:1])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(partial.Partial, "append", fill)
        download = depot.fetch()
    assert "No space left on device. Make room" in download.error and not depot.file.exists()
    actions.retry(download)
    assert depot.finish(download).path.read_bytes() == BODY


def test_the_header_is_dropped_on_a_redirect_to_another_server(depot, files):
    vault.store("TOKEN", "hunter2-hunter2")
    with FileServer() as other:
        files.redirects("/moved")
        files.redirects(other.url)
        download = depot.fetch(header="X-Token: hunter2-hunter2")
    assert [each["X-Token"] for each in files.requests + other.requests] == ["hunter2-hunter2"] * 2 + [None]
    assert (download.status, download.header) == ("completed", "X-Token: [secret:TOKEN]")


@pytest.mark.parametrize(
    ("location", "words"), [("/again", "more than 20"), ("gopher://127.0.0.1/", "gopher")]
)
def test_a_redirect_that_leads_nowhere_fails(depot, files, location, words):
    files.usual = {"status": 302, "headers": {"Location": location}}
    assert words in depot.fetch().error


def test_pause_keeps_the_bytes_and_resume_asks_for_the_rest(depot, files):
    files.stalls()
    download = depot.add()
    with depot.working():
        depot.wait(download, received=400)
        assert (download.percent, depot.file.exists()) == (40, False)
        actions.pause(download)
    actions.resume(download)
    assert (depot.finish(download).path.read_bytes(), files.ranges) == (BODY, [None, "bytes=400-"])


@pytest.mark.parametrize("headers", [{}, {"Content-Length": None}])
def test_cancel_leaves_nothing(depot, files, bare_desk, headers):
    files.stalls(headers=headers)
    download = depot.add()
    with depot.working():
        depot.wait(download, received=400)
        actions.cancel(download)
    assert (depot.finish(download).status, depot.names(), bare_desk.notices()) == ("cancelled", [], [])
    with pytest.raises(Failed, match="is cancelled, so it cannot be resumed"):
        actions.resume(download)


def test_a_file_that_appears_meanwhile_is_not_replaced(depot, files):
    hold = files.stalls()
    download = depot.add()
    with depot.working():
        depot.wait(download, received=400)
        depot.file.write_text("mine")
        hold.set()
    assert "already exists" in depot.finish(download).error and depot.file.read_text() == "mine"
    depot.file.unlink()
    actions.retry(download)
    assert (depot.finish(download).path.read_bytes(), len(files.requests)) == (BODY, 1)


def test_eight_go_at_once_under_one_task(depot, files):
    holds = [files.stalls() for _ in range(8)]
    last = [depot.add(to=depot.folder / str(n)) for n in range(9)][-1]
    with depot.working():
        wait_for(lambda: Download.objects.filter(received=400).count() == 8)
        assert depot.finish(last).status == "queued"  # A second task leaves at once.
        for hold in holds:
            hold.set()
    assert (len(depot.names()), len(files.requests)) == (9, 9)


def test_a_crash_just_after_the_file_appeared_is_no_failure(depot, files):
    download = depot.fetch()
    Download.objects.update(status="running")
    assert (depot.finish(download).status, len(files.requests)) == ("completed", 1)


def test_an_unexpected_fault_fails_only_that_download(depot, monkeypatch):
    monkeypatch.setattr(transfer.Transfer, "_fetch", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in depot.fetch().error


@pytest.mark.parametrize("sha256", [SUM, ""])
def test_verifying_again_reads_the_disk(depot, sha256):
    download = depot.fetch(sha256=sha256)
    actions.verify(download)
    before = depot.file.stat()
    depot.file.write_bytes(OTHER)
    os.utime(depot.file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Failed, match=f"Expected {SUM}\nFound {hashlib.sha256(OTHER).hexdigest()}"):
        actions.verify(download)
    depot.file.unlink()
    with pytest.raises(Failed, match="cannot be read"):
        actions.verify(download)
    assert download.on_disk == "missing"
    depot.file.write_bytes(BODY)
    assert "matches" in actions.verify(download) and not download.error

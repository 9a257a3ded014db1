"""Whichever process dies, work goes on, and nothing outlives `serve`."""

import signal
import time

import pytest

from assistant.runtime import heartbeats
from tests.support.site import is_alive
from tests.support.waiting import wait_for

MEMBERS = ("sentinel", "worker")  # The sentinel is also the pusher and the monitor.


def member(site, cluster, name):
    # There is no worker until a message needs one, and the assistant's sentinel rests too.
    task = "os.getpid" if cluster == heartbeats.GENERAL_CLUSTER else "assistant.runtime.queue.run_assistant"
    site.python(f"from django_q.tasks import async_task; async_task('{task}', cluster='{cluster}')")
    sentinel = site.heartbeat(cluster)
    return sentinel if name == "sentinel" else wait_for(sentinel.children)[0]


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0), (signal.SIGINT, 0)]
)
def test_no_process_outlives_serve(site, number, code):
    for cluster in (heartbeats.GENERAL_CLUSTER, heartbeats.ASSISTANT_CLUSTER):
        member(site, cluster, "worker")
    family = site.processes()
    assert len(family) >= 3 + 2 * len(MEMBERS)
    began = time.monotonic()
    assert site.signal(number) == code
    assert time.monotonic() - began < 5
    assert not any(map(is_alive, family))
    assert site.get("/healthz") is None
    assert "Traceback" not in site.output


def test_a_killed_web_server_and_a_killed_clock_come_back(site):
    def quiet():
        beating = {row["pid"] for row in site.sql("SELECT pid FROM assistant_heartbeat")}
        found = [child for child in site.server.children() if child.pid not in beating]
        return len(found) == 1 + bool(site.env.get("DATABASE_URL")) and found  # On PostgreSQL, the relay too.

    for child in wait_for(quiet):
        child.kill()
    site.heartbeat(heartbeats.CLOCK).kill()
    site.plan({"seconds": 1, "action": "remind", "text": "Stretch"})
    assert site.wait_for_run(1)["result"] == "Stretch"
    assert wait_for(lambda: site.get("/healthz") == 200)


def test_the_general_cluster_goes_on_whichever_member_is_killed(site, tmp_path):
    for name in MEMBERS:
        sentinel = site.heartbeat(heartbeats.GENERAL_CLUSTER)
        member(site, heartbeats.GENERAL_CLUSTER, name).kill()
        wait_for(lambda sentinel=sentinel: not is_alive(sentinel))
        site.python(f"from django_q.tasks import async_task; async_task('os.mkdir', '{tmp_path / name}')")
        # A message is removed once its task is done.
        wait_for(lambda: not site.sql("SELECT id FROM django_q_ormq"))
        assert (tmp_path / name).is_dir()


def test_the_assistant_goes_on_whichever_member_of_its_cluster_is_killed(working_site, model):
    site = working_site
    site.heartbeat(heartbeats.RUNNER)
    for name in MEMBERS:
        sentinel = site.heartbeat(heartbeats.ASSISTANT_CLUSTER)
        member(site, heartbeats.ASSISTANT_CLUSTER, name).kill()
        wait_for(lambda sentinel=sentinel: not is_alive(sentinel))
        assert site.wait_for_run(site.send(f"Without the {name}?"))["status"] == "succeeded"
    assert len(model.requests) == len(MEMBERS)


def test_processes_that_were_stopped_and_never_continued_are_woken(site):
    for process in site.server.children(recursive=True):
        process.suspend()
    site.plan({"seconds": 0, "action": "command", "text": "echo awake"})
    assert site.wait_for_run(1)["result"] == "awake"
    assert wait_for(lambda: site.get("/healthz") == 200)


def test_an_idle_serve_keeps_no_worker_or_watcher_and_starts_them_for_a_command(new_site):
    def parts():
        return len(site.server.children(recursive=True)) - bool(site.env.get("DATABASE_URL"))

    site = new_site().start(SLOW_POLL_SECONDS=1)
    wait_for(lambda: parts() == 3)  # The pages, the clock and the general sentinel.
    (site.home / "run" / "watcher.pipe").unlink()  # As a cleaner of old files might.
    site.plan({"seconds": 0, "action": "command", "text": "sleep 0.5; echo seen"})
    assert site.wait_for_run(1)["result"] == "seen"
    wait_for(lambda: not site.sql("SELECT id FROM assistant_heartbeat WHERE role = 'watcher'"))
    assert "started again" not in site.output


def test_a_resting_assistant_counts_as_missing_once_a_message_fails_to_wake_it(new_site):
    site = new_site().start(ASSISTANT_IDLE_SECONDS=0)
    wait_for(lambda: not site.sql("SELECT id FROM assistant_heartbeat WHERE role = 'assistant'"))
    assert site.get("/healthz") == 200
    site.server.suspend()
    site.python("from assistant.runtime import queue; queue.call_runner()")
    site.sql("UPDATE django_q_ormq SET lock = '2020-01-01 00:00:00'")
    assert site.get("/healthz") == 503
    site.server.resume()
    assert wait_for(lambda: site.get("/healthz") == 200)

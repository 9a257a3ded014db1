"""Two workers in network namespaces, one of them cut off in the middle of a run.

`python -m tests.machines.cut_off [BEAT_SECONDS]` prints how long each step took. It first moves into a
network of its own, which has no link to this machine's, and takes all its processes along when it ends.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.machines import KEY
from tests.support import postgres
from tests.support.model_server import ModelServer
from tests.support.site import MANAGE, Site
from tests.support.waiting import wait_for

HUB = "10.77.0.1"
# PostgreSQL refuses to run as root, so a plain user stays itself and only keeps the capabilities.
AS_USER = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
APART = ["unshare", *AS_USER, "--net", "--pid", "--mount-proc", "--kill-child"]
LOCK = """
import time
from django.db import connection
connection.cursor().execute("BEGIN; SELECT 1 FROM assistant_run FOR UPDATE")
print(flush=True)
time.sleep(600)
"""


def ip(words, inside=()):
    subprocess.run([*inside, "ip", *words.split()], check=True)


def plug_in(name, number):
    """Make a namespace with a cable of that name to the hub. Returns what runs a command inside it."""
    holder = subprocess.Popen(
        ["unshare", "--net", "sh", "-c", "echo; exec sleep inf"], stdout=subprocess.PIPE
    )
    holder.stdout.readline()
    inside = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
    ip(f"link add {name} type veth peer name eth0 netns {holder.pid}")
    ip(f"address add 10.77.{number}.1/24 dev {name}")
    ip(f"link set {name} up")
    for words in ("link set lo up", f"address add 10.77.{number}.2/24 dev eth0", "link set eth0 up"):
        ip(words, inside)
    ip(f"route add default via 10.77.{number}.1", inside)
    return inside


def play(folder, url, model, beat):
    def machine(name):
        return Site(Path(folder, name), DATABASE_URL=url, NIGHTDESK_KEY=KEY, NIGHTDESK_MACHINE=name)

    def row(pk):
        joined = "assistant_run r LEFT JOIN assistant_heartbeat h ON h.id = owner_id"
        return hub.sql(f"SELECT r.*, h.host FROM {joined} WHERE r.id = ?", pk)[0]

    def statuses():
        return {each["name"]: each["status"] for each in hub.json("machine", "list")}

    hub, workers = machine("hub").use(model), {name: machine(name) for name in ("attic", "cellar")}
    for number, (name, site) in enumerate(workers.items(), 1):
        site.prefix = plug_in(name, number)
        site.start("--role", "worker", SLOW_POLL_SECONDS=beat)
    stale, fresh = model.hangs("From the machine", " that was cut off."), model.hangs("From the", " other.")
    portable = hub.send("Hello")
    wait_for(lambda: row(portable)["draft"])
    lost = row(portable)["host"]
    (other,) = workers.keys() - {lost}
    options = ("--when", "every day at 9:00", "--command", "echo here", "--machine", lost)
    task = hub.json("task", "add", "Tied", *options)["id"]
    # The worst moment for a cut: inside a transaction that has locked the run.
    shell = [*workers[lost].prefix, *MANAGE, "shell", "--no-imports", "--command", LOCK]
    locker = subprocess.Popen(shell, env=workers[lost].env, stdout=subprocess.PIPE)
    assert locker.stdout.readline()

    ip(f"link set {lost} down")
    cut_at = time.monotonic()
    tied = hub.json("task", "run", task)["id"]
    wait_for(lambda: row(portable)["host"] == other, 60)
    moved = time.monotonic() - cut_at
    wait_for(lambda: row(portable)["draft"] == "From the")
    wait_for(lambda: statuses() == {lost: "silent", other: "working"})
    wait_for(lambda: hub.sql("SELECT 1 FROM assistant_message WHERE heading LIKE ?", f"%{lost} is silent"))
    assert (row(tied)["status"], row(tied)["held_for"]) == ("queued", f"the machine {lost}")

    stale.set()
    ip(f"link set {lost} up")
    back_at = time.monotonic()
    assert hub.wait_for_run(tied)["result"] == "here"
    resumed = time.monotonic() - back_at
    # Its runner is back, and has read or dropped its reply, while the run is still under way elsewhere.
    wait_for(lambda: hub.sql("SELECT 1 FROM assistant_heartbeat WHERE role = 'runner' AND host = ?", lost))
    assert statuses() == {lost: "working", other: "working"}
    assert [row(portable)[key] for key in ("status", "host", "draft")] == ["running", other, "From the"]
    fresh.set()
    assert hub.wait_for_run(portable)["result"] == "From the other."
    replies = hub.sql("SELECT text FROM assistant_event WHERE kind = 'reply'")
    assert (replies, len(model.requests)) == ([{"text": "From the other."}], 2)
    return {"run_moved_after": round(moved, 1), "tied_work_done_after_return": round(resumed, 1)}


def main(beat="5"):
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if os.getpid() != 1:
        os.execvp(APART[0], [*APART, sys.executable, "-m", __spec__.name, beat])
    ip("link set lo up")
    ip(f"address add {HUB}/32 dev lo")
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with folder, postgres.server(HUB) as url, ModelServer(host=HUB) as model:
        try:
            print(json.dumps(play(folder.name, url, model, float(beat))), flush=True)
        except AssertionError as error:
            for log in Path(folder.name).glob("*.log"):
                error.add_note(log.read_text()[-3000:])
            raise


if __name__ == "__main__":
    main(*sys.argv[1:])

"""One machine with pages and two with workers, none of which polls."""

import re

import psutil

from tests.support.model_server import Reply
from tests.support.site import is_alive
from tests.support.visitor import Visitor
from tests.support.waiting import wait_for


def claimants(site, run):
    lines = site.sql("SELECT text FROM assistant_event WHERE run_id = ? ORDER BY seq", run)
    return re.findall(r", on the machine (\w+)\.", " ".join(line["text"] for line in lines))


def test_portable_runs_spread_over_the_workers_and_each_runs_once(fleet):
    front, model = fleet.front, fleet.model
    wait_for(lambda: front.sql("SELECT 1 FROM assistant_heartbeat WHERE role = 'runner'"))
    fleet.cellar.python(
        "from assistant.runtime import queue; queue.call_runner('cellar'); queue.call_runner('attic')"
    )
    wait_for(lambda: len(front.sql("SELECT 1 FROM assistant_heartbeat WHERE role = 'runner'")) == 2)

    front.plan(*({"seconds": 1, "text": f"Portable {number}"} for number in range(32)))

    done = "SELECT id FROM assistant_run WHERE title LIKE 'Portable%' AND status = 'succeeded'"
    wait_for(lambda: len(front.sql(done)) == 32)
    assert {name for row in front.sql(done) for name in claimants(front, row["id"])} == {"attic", "cellar"}
    assert len([request for request in model.requests if "Portable" in request.text]) == 32


def test_a_task_runs_where_its_folder_is_whoever_fires_it(fleet, tmp_path):
    front = fleet.front
    options = ("--when", "every day at 9:00", "--command", "echo hello > made.txt; cat made.txt")
    unsure = front.cli("task", "add", "Where?", *options, "--workdir", tmp_path)
    assert (unsure.code, "Say which machine is to do this: attic, cellar." in unsure.stderr) == (2, True)
    task = fleet.cellar.json(
        "task", "add", "Make", *options, "--workdir", tmp_path, "--expect-file", "made.txt"
    )
    assert task["machine"] == "cellar"

    run = front.wait_for_run(fleet.attic.json("task", "run", task["id"])["id"])

    assert (run["status"], run["proof"], claimants(front, run["id"])) == ("succeeded", "verified", ["cellar"])
    assert front.json("run", "logs", run["id"])["output"] == "hello\n"
    assert not list(fleet.attic.home.glob("launches/*"))


def test_a_run_goes_to_the_machine_that_has_its_private_folder(fleet):
    front, model = fleet.front, fleet.model
    model.respond = lambda request: Reply(request.last["content"])
    task = front.json(
        "task", "add", "Notes", "--when", "daily at 9:00", "--assistant", "Go", "--allow", "write"
    )
    model.calls("write_file", path="note.txt", content="Kept here")
    first = front.wait_for_run(front.json("task", "run", task["id"])["id"])
    keeper, other = (fleet.attic, fleet.cellar)[:: 1 if first["machine"] == "attic" else -1]
    assert [len(list(site.home.glob("work/*/note.txt"))) for site in (keeper, other)] == [1, 0]

    # Its runner stands still, so that the other machine begins the next run.
    runner = keeper.heartbeat("runner")
    runner.suspend()
    model.calls("read_file", path="note.txt")
    second = front.json("task", "run", task["id"])["id"]
    wait_for(lambda: front.sql("SELECT 1 FROM assistant_run WHERE id = ? AND machine != ''", second))
    runner.resume()

    assert front.wait_for_run(second)["result"].startswith("Kept here")
    assert claimants(front, second) == [site.env["NIGHTDESK_MACHINE"] for site in (other, keeper)]


def test_pages_show_the_output_of_another_machines_command_and_stop_it(fleet):
    front, visitor = fleet.front, Visitor(fleet.front)

    def page(path, **form):
        return visitor.open(path, form or None).text

    page("/commands/new/", name="ticker", command="echo tick $((6 * 7)); exec sleep 600", machine="attic")

    wait_for(lambda: "tick 42" in page("/commands/1/"))
    shown = wait_for(
        lambda: (found := front.json("process", "show", "ticker"))["status"] == "running" and found
    )
    process = psutil.Process(shown["pid"])
    assert [len(list(site.home.glob("launches/*"))) for site in (front, fleet.attic)] == [0, 1]
    assert f"As reported by the machine attic: pid {process.pid}." in page("/commands/1/")
    assert front.cli("process", "logs", "ticker").stdout == "tick 42\n"
    page("/commands/1/stop/", go=1)
    wait_for(lambda: "None of its processes is left." in page("/commands/1/"))
    assert not is_alive(process)


def test_a_download_is_fetched_by_its_own_machine(fleet, files, tmp_path):
    front = fleet.front
    added = front.json("download", "add", files.url, "--to", tmp_path / "data.bin", "--machine", "Cellar")
    wait_for(lambda: front.sql("SELECT 1 FROM processes_download WHERE status = 'completed'"))
    seen = [site.json("download", "show", added["id"])["on_disk"] for site in (front, fleet.cellar)]
    assert seen == ["on another machine", "present"]
    assert [len(list(site.home.glob("run/downloads.lock"))) for site in (fleet.attic, fleet.cellar)] == [0, 1]

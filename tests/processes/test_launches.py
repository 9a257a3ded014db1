import os
import signal
import subprocess
import sys

import psutil
import pytest
from django_q.models import OrmQ

from assistant import vault
from processes import keeper, launches, output, trees
from processes.models import Launch
from tests.support.site import is_alive
from tests.support.waiting import wait_for

ESCAPEE = """
import os, signal, time
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print("escaped", os.getpid(), flush=True)
time.sleep(600)
"""


@pytest.fixture
def launch(bare_desk):
    """Spawns a shell line, or Python code, and stops what is left of it afterwards."""

    def spawn(line="", *, code="", **options):
        argv = [sys.executable, "-c", code] if code else ["sh", "-c", line]
        made = launches.start(options.pop("argv", argv), workdir=bare_desk.workdir, **options)
        launches.spawn(made)
        return made

    yield spawn
    for each in Launch.objects.open():
        launches.stop(each)
        launches.wait(each)


def ended(launch):
    wait_for(lambda: not launches.observe(launch).is_open)
    return launch


def printed(launch, words):
    wait_for(lambda: words in output.tail(launch))
    return output.tail(launch)


def test_a_launch_records_its_output_and_exit_status(launch):
    done = ended(launch("echo out; echo err >&2; exit 3"))
    assert (done.status, done.exit_code, done.error) == ("failed", 3, "It exited with status 3.")
    assert output.tail(done) == "out\nerr\n"


def test_a_redelivered_message_starts_nothing_twice(launch, bare_desk):
    done = launch("echo x >> count")
    # As if the worker had died before it could record anything.
    Launch.objects.update(status="queued")
    launches._run_keeper(launches._spec(done))
    launches.spawn(done.pk)
    assert ended(done).status == "succeeded"
    assert bare_desk.read("count") == "x\n"


def test_each_signal_is_sent_once(launch):
    heard = []

    def hear(signal, launch, **_):
        heard.append((signal, launch.status))

    launches.started.connect(hear)
    launches.ended.connect(hear)
    done = ended(launch("true"))
    launches.observe(done)
    assert heard == [(launches.started, "running"), (launches.ended, "succeeded")]


def test_a_launch_stopped_while_queued_never_starts(bare_desk):
    queued = launches.start(["touch", "ran"], workdir=bare_desk.workdir)
    assert OrmQ.objects.count() == 1
    launches.stop(queued)
    launches.spawn(queued)
    assert (queued.status, list(bare_desk.workdir.iterdir())) == ("stopped", [])


def test_a_missing_program_or_secret_is_named(launch):
    assert "no-such-program: No such file" in ended(launch(argv=["no-such-program"])).error
    assert "no secret named ABSENT" in ended(launch("true", secrets=["ABSENT"])).error


def test_a_stop_reaches_a_double_forked_child_that_ignores_sigterm(launch):
    running = launch(code=ESCAPEE, grace=0.2)
    escapee = psutil.Process(int(printed(running, "\n").split()[1]))
    assert os.getsid(escapee.pid) != os.getsid(running.pid)
    launches.stop(running)
    assert (ended(running).status, running.forced) == ("stopped", True)
    assert not is_alive(escapee)


def test_a_stop_lets_the_command_tidy_up(launch):
    running = launch("trap 'echo tidied; exit' TERM; echo ready; while :; do sleep 0.05; done", grace=60)
    printed(running, "ready")
    launches.stop(running)
    assert "tidied" in output.tail(ended(running))
    assert not running.forced


def test_what_a_command_leaves_behind_is_ended_with_it(launch):
    done = ended(launch("sleep 600 & echo $!"))
    assert done.status == "succeeded"
    assert not psutil.pid_exists(int(output.tail(done)))


def test_the_keeper_enforces_the_timeout(launch):
    done = ended(launch("sleep 600", timeout=0.1))
    assert (done.status, done.timed_out, done.error) == ("failed", True, "It timed out after 100 ms.")


def test_a_kill_from_outside_is_named(launch):
    running = launch(argv=["sleep", "600"])
    os.kill(running.pid, signal.SIGKILL)
    assert ended(running).error == "It was killed by SIGKILL."


def test_a_killed_keeper_leaves_its_launch_lost_and_nothing_running(launch):
    running = launch("sleep 600 & echo ready; wait")
    printed(running, "ready")
    tree = trees.members(running)
    os.kill(running.keeper_pid, signal.SIGKILL)
    assert (ended(running).status, len(tree)) == ("lost", 2)
    wait_for(lambda: not any(map(is_alive, tree)))


@pytest.mark.parametrize("rebooted", [False, True])
def test_a_stored_pid_that_now_belongs_to_another_process_gets_no_signal(launch, rebooted):
    gone = ended(launch("sleep 0.02"))
    wait_for(lambda: not trees.is_kept(gone))  # It records the end just before it goes.
    (gone.folder / keeper.STATE).unlink()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stranger:
        # After a reboot even the tick at which it began can be the same.
        identity = "earlier" + keeper.identity(stranger.pid) if rebooted else gone.identity
        Launch.objects.update(status="running", pid=stranger.pid, keeper_pid=stranger.pid, identity=identity)
        launches.stop(gone)
        assert launches.observe(gone).status == "lost"
        assert ("machine restarted" in gone.error) == rebooted
        assert stranger.communicate(b"untouched")[0] == b"untouched"


def test_a_secret_printed_in_two_writes_reaches_no_file(launch, bare_desk):
    vault.store("TOKEN", "tok-1234567890")
    halves = 'printf "a %.7s" $TOKEN; until [ -e go ]; do sleep 0.02; done; echo "${TOKEN#???????} b"'
    running = launch(halves, secrets=["TOKEN"])
    assert printed(running, "a ") == "a "
    bare_desk.write("go", "")
    assert ended(running).log_path.read_text() == "a [secret:TOKEN] b\n"


def test_a_child_gets_none_of_nightdesks_variables(launch, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ours")
    names = output.tail(ended(launch(argv=["env"], env={"CHOSEN": "yes"})), 100_000)
    assert "CHOSEN=yes" in names
    assert not any(word in names for word in ("sk-ours", "NIGHTDESK", "DJANGO"))


@pytest.mark.parametrize("source", ["seq 300000", "head -c 2000000 /dev/urandom", "printf %02000000d 0"])
def test_output_of_any_kind_keeps_its_newest_under_the_cap(launch, source):
    done = ended(launch(f"{source}; echo; echo the end", output_cap=100_000))
    text = done.log_path.read_text()
    assert 40_000 < done.log_path.stat().st_size <= 100_000
    assert text.startswith("[Nightdesk cut ")
    assert text.endswith("the end\n")


def test_following_output_gives_each_byte_once_and_states_a_gap(launch):
    done = ended(launch("seq 30000", output_cap=100_000))
    whole = "".join(f"{number}\n" for number in range(1, 30001)).encode()
    assert output.since(done, 0) == (done.log_path.read_bytes(), len(whole))
    assert output.since(done, len(whole) - 12) == (b"29999\n30000\n", len(whole))


def test_a_search_ignores_case_and_colours(launch):
    done = ended(launch(r"printf 'fine\nan \033[31mERR\033[0mOR (1)\n'"))
    assert output.search(done, "error (") == (1, [(2, "an ", "ERROR (", "1)")])

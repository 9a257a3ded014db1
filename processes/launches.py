"""Starts command lines under keepers, and records what the operating system says became of them."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from django.core.exceptions import ValidationError
from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django_q.models import OrmQ
from django_q.tasks import async_task

from assistant import vault, wording
from assistant.errors import Failed, sentences
from assistant.models import Run
from assistant.runtime import heartbeats, machines, wakeups
from processes import environments, excerpts, keeper, ports, trees
from processes.models import Environment, Launch

Status = Launch.Status
WATCHER = "watcher"
SPAWN = "processes.launches.spawn"
# A launch that its own process should have spawned at once is given up after this long.
ABANDONED_AFTER = timedelta(minutes=1)

# Each is sent once, with `launch`, inside the transaction that records it.
started = Signal()
ended = Signal()


def start(
    argv: Sequence[str],
    *,
    workdir: str,
    env: Mapping[str, str] | None = None,
    secrets: Iterable[str] = (),
    environment: Environment | None = None,
    timeout: float | None = None,
    run: Run | None = None,
    dies_with_parent: bool = False,
    **fields: Any,
) -> Launch:
    launch = Launch(
        argv=list(argv),
        workdir=str(workdir),
        env=dict(env or {}),
        secrets=list(secrets),
        timeout=timeout,
        run=run,
        dies_with_parent=dies_with_parent,
        **fields,
    )
    launch.place_in(environment)
    queue(launch)
    return launch


@transaction.atomic
def queue(launch: Launch) -> None:
    """Store a launch. One that dies with this process is spawned by it, once the transaction commits."""
    launch.save()
    if launch.dies_with_parent:
        transaction.on_commit(partial(spawn, launch))
    else:
        _send(launch)


def _send(launch: Launch) -> None:
    # Named, or an assistant's launch would wait behind its own run, in that run's cluster.
    async_task(SPAWN, launch.pk, cluster=machines.queue_of(heartbeats.GENERAL_CLUSTER, launch.machine))


def on_sweep(**_: object) -> None:
    """A message is acknowledged even if its task failed, as it does while the database is locked."""
    overdue = Launch.objects.filter(created_at__lt=timezone.now() - heartbeats.LEASE, dies_with_parent=False)
    if waiting := list(overdue.filter(machines.ours(), status=Status.QUEUED)):
        called = {message.args()[0] for message in OrmQ.objects.all() if message.func() == SPAWN}
        for launch in waiting:
            if launch.pk not in called:
                _send(launch)


def spawn(launch: Launch | int) -> None:
    """The django-q2 task. It may be repeated, since only one keeper can claim a launch."""
    pk = launch if isinstance(launch, int) else launch.pk
    queued = Launch.objects.filter(pk=pk, status=Status.QUEUED)
    if queued.filter(machines.ours()).update(taken=True) and (row := queued.first()):
        try:
            row.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not (row.folder / keeper.CLAIM).exists():
                _run_keeper(_spec(row))
        except ValidationError as error:
            _give_up(row, Status.FAILED, sentences(error))
        except (Failed, OSError) as error:
            _give_up(row, Status.FAILED, str(error))
        observe(row)
    if isinstance(launch, Launch):
        launch.refresh_from_db()


def _spec(launch: Launch) -> dict[str, Any]:
    if launch.port:
        ports.require_free(launch.port)
    env = environments.base_env() | launch.env | vault.values(launch.secrets)
    # Only this machine knows its home, and the command may have been typed on another.
    workdir = os.path.expanduser(launch.workdir)  # noqa: PTH111 (It never raises.)
    argv, env = environments.wrap(launch.argv, workdir=workdir, env=env, environment=launch.place())
    return {
        "argv": argv,
        "env": env,
        "workdir": workdir,
        "folder": str(launch.folder),
        "redactor": vault.redactor(),
        "strays": environments.strays(launch.place()),
        "cap": launch.output_cap,
        "timeout": launch.timeout,
        "grace": launch.grace,
        "dies_with_parent": launch.dies_with_parent,
        "may_detach": launch.command_id is not None,
        "watcher": str(wakeups.path(WATCHER)),
        "pages": str(wakeups.path(wakeups.PAGES)),
    }


def _run_keeper(spec: dict[str, Any]) -> None:
    """Returns once the keeper has started the command, or found that it cannot."""
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", keeper.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd="/",
        env={},
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with process.stdout, suppress(BrokenPipeError):
        pickle.dump(spec, process.stdin)
        process.stdin.flush()
        complaint = process.stdout.read().decode(errors="replace").strip()
        threading.Thread(target=_collect, args=[process], daemon=True).start()
        if complaint:
            raise Failed(f"Its keeper could not start: {complaint.splitlines()[-1]}")
        if Path(spec["folder"], keeper.CLAIM).exists():
            return
    raise Failed("Its keeper ended before it could start the command.")


def _collect(process: "subprocess.Popen[bytes]") -> None:
    """Holds the keeper's standard input open meanwhile, which tells it that this process lives."""
    process.wait()
    assert process.stdin
    process.stdin.close()


def _give_up(launch: Launch, status: Status, error: str = "") -> bool:
    """End a launch that has not begun. False if a keeper came first."""
    # In one transaction with the claim, or an observer could take that for a keeper that died.
    with transaction.atomic():
        if not Launch.objects.filter(pk=launch.pk, status=Status.QUEUED).update(status=Status.QUEUED):
            return False
        with suppress(OSError):  # Where no claim can be made, no keeper can make one either.
            launch.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not keeper.claim(launch.folder):
                return False
        return _end(launch, status, error=error)


def stop(launch: Launch) -> None:
    """Ask for a stop, and return at once. The launch stays open until its whole tree is gone."""
    with transaction.atomic():
        Launch.objects.filter(pk=launch.pk).open().update(stop_asked=True)
        launch.refresh_from_db()
        if launch.is_open and not launch.taken:
            _end(launch, Status.STOPPED)
        transaction.on_commit(partial(keeper.poke, launch.folder / keeper.CONTROL))
        wakeups.after_commit(WATCHER)


def observe(launch: Launch) -> Launch:
    """Bring a launch up to date with its keeper. One on another machine is left to that one's watcher."""
    launch.refresh_from_db()
    if not launch.is_open or not launch.is_here:
        return launch
    if launch.status == Status.QUEUED and not (launch.folder / keeper.CLAIM).exists():
        if launch.stop_asked:
            _give_up(launch, Status.STOPPED)
        elif launch.dies_with_parent and timezone.now() - launch.created_at > ABANDONED_AFTER:
            _give_up(launch, Status.LOST, "The process that wanted it ended before it could start.")
        return launch
    # In this order, because a keeper writes its last state before it goes.
    kept = keeper.poke(launch.folder / keeper.CONTROL, b"." if launch.stop_asked else b"")
    state = _state(launch)
    if "pid" in state and launch.status == Status.QUEUED:
        _begin(launch, state)
    if "ended_at" in state:
        _finish(launch, state)
    elif not kept:
        _lose(launch)
    return launch


def wait(launch: Launch) -> Launch:
    """Block until a launch has ended. Only for one that has a timeout, or was asked to stop."""
    while observe(launch).is_open:
        time.sleep(keeper.GLANCE_SECONDS)
    return launch


def discard(sender: object, instance: Launch, **kwargs: Any) -> None:
    """A deleted launch takes its files along, and its processes if it still has any."""

    def clear() -> None:
        keeper.poke(instance.folder / keeper.CONTROL)
        shutil.rmtree(instance.folder, ignore_errors=True)

    transaction.on_commit(clear)


def on_machine_retired(name: str, **_: object) -> None:
    for launch in Launch.objects.open().filter(machine=name):
        _end(launch, Status.LOST, error=f"Its machine, {name}, was retired.")


def _state(launch: Launch) -> dict[str, Any]:
    try:
        return dict(json.loads((launch.folder / keeper.STATE).read_bytes()))
    except (OSError, ValueError):  # A power cut can leave it empty.
        return {}


def _record(launch: Launch, expected: Iterable[str], announcement: Signal, **fields: Any) -> bool:
    """False if another observer came first."""
    with transaction.atomic():
        won = Launch.objects.filter(pk=launch.pk, status__in=expected).update(**fields) == 1
        launch.refresh_from_db()
        if won:
            excerpts.share(launch)
            announcement.send(Launch, launch=launch)
            wakeups.after_commit(wakeups.PAGES)
            wakeups.after_commit(WATCHER)
    return won


def _begin(launch: Launch, state: dict[str, Any]) -> None:
    known = {name: state[name] for name in ("pid", "identity", "keeper_pid")}
    began = datetime.fromtimestamp(state["started_at"], UTC)
    _record(launch, [Status.QUEUED], started, status=Status.RUNNING, started_at=began, **known)


def _end(launch: Launch, status: Status, *, error: str = "", **fields: Any) -> bool:
    fields = {"ended_at": timezone.now(), **fields}
    return _record(launch, Launch.OPEN, ended, status=status, error=vault.redact(error), **fields)


def _finish(launch: Launch, state: dict[str, Any]) -> None:
    status, error = _verdict(launch, state)
    _end(
        launch,
        status,
        error=f"{error} {state['problem']}".strip(),
        exit_code=state.get("exit_code"),
        timed_out=state.get("reason") == "timeout",
        forced=state.get("forced", False),
        ended_at=datetime.fromtimestamp(state["ended_at"], UTC),
    )


def _verdict(launch: Launch, state: dict[str, Any]) -> tuple[Status, str]:
    if "error" in state:
        return Status.FAILED, state["error"]
    match state.get("reason"), state["exit_code"]:
        case "asked", _:
            return Status.STOPPED, ""
        case "timeout", _:
            return Status.FAILED, f"It timed out after {wording.duration(timedelta(0, launch.timeout or 0))}."
        case "orphaned", _:
            return Status.FAILED, "It was stopped because the process that started it ended."
        case "signalled", _:
            return Status.FAILED, "It was stopped from outside Nightdesk."
        case _, 0:
            return Status.SUCCEEDED, ""
        case _, code if code < 0:
            name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
            return Status.FAILED, f"It was killed by {name}."
    return Status.FAILED, f"It exited with status {state['exit_code']}."


def _lose(launch: Launch) -> None:
    """With no keeper nothing would cap or stop what is left, so that is ended too."""
    survivors = trees.survivors(launch)
    for process in survivors:
        with suppress(psutil.Error):
            process.kill()
    if launch.identity and not launch.identity.startswith(keeper.boot_id()):
        why = "The machine restarted while it was running."
    elif survivors:
        why = "Its keeper was killed, so Nightdesk ended what was left of it."
    else:
        why = "It is gone, and so is the keeper that would have recorded its exit."
    _end(launch, Status.LOST, error=why)

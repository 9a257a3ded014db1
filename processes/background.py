"""Background commands: the actions on them, and the steps by which their status follows their launch."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import wording
from assistant.chat import notices
from assistant.errors import Failed
from assistant.models import Conversation, Message, Run
from assistant.runtime import machines, wakeups
from processes import definitions, environments, keeper, launches, output, ports, trees
from processes.models import Command, Environment, Launch

Status = Command.Status

FIRST_BACKOFF = timedelta(seconds=1)
LONGEST_BACKOFF = timedelta(minutes=5)
# A launch that lasted this long was no crash loop, so the count of restarts begins again.
STEADY = timedelta(minutes=10)
# A forwarder, such as a container's, may let go of the port a moment after its client has gone.
PORT_PATIENCE = timedelta(seconds=2)
KEPT_LAUNCHES = 3
NOTICE_OUTPUT = 600
# What each launch copies from its command.
LAUNCH_FIELDS = (
    *("argv", "machine", "workdir", "secrets", "port", "output_cap", "grace"),
    *("environment", "environment_fields"),
)


def named(name: str) -> Command:
    if command := _by_name(name):
        return command
    raise ValidationError(f"There is no background command named “{name}”.")


def _by_name(name: str) -> Command | None:
    return Command.objects.filter(name__iexact=" ".join(name.split())).first()


def start(
    name: str,
    argv: Sequence[str],
    *,
    workdir: str,
    env: Mapping[str, str] | None = None,
    secrets: Iterable[str] = (),
    environment: Environment | None = None,
    run: Run | None = None,
    started_by: str = "",
    machine: str = "",
    **options: Any,
) -> Command:
    """Define a command and queue its launch. One of that name that has ended is replaced.

    The options are the fields port, health_url, health_command, max_restarts, autostart, grace
    and output_cap.
    """
    command = Command(
        name=name,
        argv=list(argv),
        workdir=str(workdir),
        machine=machines.choose(run.machine if run else machine),
        env=dict(env or {}),
        secrets=list(secrets),
        run=run,
        conversation=run.conversation if run else None,
        started_by=started_by or (f"Run {run.pk}, “{run.title}”" if run else "You"),
        **options,
    )
    _inherit_variables(command)
    command.place_in(environment)
    if old := _by_name(name):
        observe(old)
        command.pk = old.pk
    definitions.clean(command)
    with transaction.atomic():
        if old and _lock(old).is_active:
            raise Failed(f"“{old}” is already {old.status}. Stop it first, or choose another name.")
        _check(command)
        command.save()
        _launch(command)
    return command


def _inherit_variables(command: Command) -> None:
    """On another machine it gets those of that one's `serve`, when it is launched."""
    if command.is_here:
        command.env = environments.base_env() | command.env


@transaction.atomic
def edit(command: Command, *, environment: Environment | None, **fields: Any) -> None:
    """Change the settings of a command that is not running."""
    if _lock(command).is_active:
        raise Failed(f"“{command}” is {command.status}. Stop it before you change it.")
    for name, value in fields.items():
        setattr(command, name, value)
    command.machine = machines.choose(command.machine)
    _inherit_variables(command)
    command.place_in(environment)
    definitions.clean(command)
    command.save()


def stop(command: Command, *, then_start: bool = False) -> bool:
    """Ask for a stop, and return at once. `wait` sees it through. False if it was not running."""
    observe(command, survey=True)
    with transaction.atomic():
        if not _lock(command).is_active:
            return False
        if command.status == Status.RESTARTING or not command.launch:
            _move(command, Status.STOPPED, detail="It was stopped while it waited to restart.")
        else:
            launches.stop(command.launch)
            _move(command, Status.STOPPING, restart_at=timezone.now() if then_start else None)
    advance(command)
    return True


def restart(command: Command) -> None:
    """Start it again with the settings that it has, after a verified stop if it is running."""
    stop(command, then_start=True)
    with transaction.atomic():
        if not _lock(command).is_active:
            _check(command)
            _launch(command)


def remove(command: Command) -> None:
    observe(command)
    with transaction.atomic():
        if _lock(command).is_active:
            raise Failed(f"“{command}” is {command.status}. Stop it before you remove it.")
        command.delete()
        wakeups.after_commit(wakeups.PAGES)


def wait(command: Command, *passing: str, seconds: float | None = None) -> Command:
    """Observe until its status is none of these, or the time is up. By default, see a stop through."""
    deadline = time.monotonic() + (command.grace + 10 if seconds is None else seconds)
    while observe(command).status in (passing or [Status.STOPPING]) and time.monotonic() < deadline:
        time.sleep(keeper.GLANCE_SECONDS)
    return command


def observe(command: Command, *, survey: bool = False) -> Command:
    """Bring a command up to date with the operating system, whether or not the watcher runs."""
    command.refresh_from_db()
    if command.is_active and command.launch:
        launches.observe(command.launch)
        advance(command, survey=survey)
    return command


def observe_all() -> list[Command]:
    commands = Command.objects.select_related("launch", "environment")
    return [observe(each) if each.is_active and not _runs_on(each) else each for each in commands]


def _runs_on(command: Command) -> bool:
    """The usual case, which takes no query: a keeper ends as soon as its tree has."""
    if command.is_elsewhere:
        return True
    return command.status == Status.RUNNING and bool(command.launch and trees.is_kept(command.launch))


def advance(command: Command, *, survey: bool = False) -> None:
    """Take the step that its launch calls for. A survey also notes the ports that it listens on."""
    launch = command.launch
    if not command.is_active or not launch or command.is_elsewhere:
        return
    if command.status == Status.RESTARTING:
        if command.restart_at and command.restart_at <= timezone.now():
            _step(command, lambda: _launch(command, restarts=command.restarts + 1))
    elif launch.status == Launch.Status.RUNNING:
        if command.status in (Status.QUEUED, Status.STARTING) or (survey and command.status in Command.ALIVE):
            _survey(command, launch)
    elif launch.is_open:
        return
    elif command.status == Status.STOPPING or launch.status == Launch.Status.STOPPED:
        _verify_stop(command, launch)
    else:
        _step(command, lambda: _ended(command, launch))


def _lock(command: Command) -> Command:
    command.refresh_from_db(from_queryset=Command.objects.select_for_update())
    return command


def _step(command: Command, step: Callable[[], None]) -> None:
    """Pages, commands and the watcher all observe, and only the first to see a change acts on it."""
    seen = command.status, command.launch_id
    with transaction.atomic():
        _lock(command)
        if (command.status, command.launch_id) == seen:
            step()


def _move(command: Command, status: Status, **fields: Any) -> None:
    fields = {"status": status, "detail": "", "restart_at": None, **fields}
    if status not in Command.ALIVE:
        fields |= {"healthy": None, "health_detail": "", "probed_at": None}
    for name, value in fields.items():
        setattr(command, name, value)
    command.save(update_fields=fields)
    wakeups.after_commit(wakeups.PAGES)
    wakeups.after_commit(launches.WATCHER)


def _check(command: Command) -> None:
    """Refuse now what the launch would refuse later."""
    if command.is_elsewhere:
        return
    environments.wrap(command.argv, workdir=command.workdir, env=command.env, environment=command.place())
    if command.port:
        ports.require_free(command.port)
        for rival in (
            Command.objects.active().filter(machines.ours(), port=command.port).exclude(pk=command.pk)
        ):
            if observe(rival).is_active:
                raise Failed(
                    f"Port {command.port} is meant for the background command “{rival}”, which is "
                    f"{rival.status}. Stop it or choose another port."
                )


def _launch(command: Command, restarts: int = 0) -> None:
    # Python holds back what it prints to a pipe, so that a healthy server would look silent.
    launch = Launch(command=command, env={"PYTHONUNBUFFERED": "1"} | command.env)
    for name in LAUNCH_FIELDS:
        setattr(launch, name, getattr(command, name))
    launches.queue(launch)
    for old in command.launches.order_by("-pk")[KEPT_LAUNCHES:]:
        old.delete()
    _move(command, Status.QUEUED, launch=launch, restarts=restarts, seen_ports=[])


def _survey(command: Command, launch: Launch) -> None:
    held = list(ports.held_by(trees.members(launch)))
    is_up = command.status == Status.RUNNING or not command.port or command.port in held
    status = Status.RUNNING if is_up else Status.STARTING
    if (status, held) != (command.status, command.seen_ports):
        _step(command, lambda: _move(command, status, seen_ports=held))


def _verify_stop(command: Command, launch: Launch) -> None:
    holders = {port: ports.holder_of(port) for port in command.ports} if launch.pid else {}
    held = [f"port {port} is still held by {holder}" for port, holder in holders.items() if holder]
    if held and launch.ended_at and abs(timezone.now() - launch.ended_at) < PORT_PATIENCE:
        return

    def conclude() -> None:
        if held:
            _move(command, Status.FAILED, detail=f"Its processes are gone, but {', and '.join(held)}.")
            _notify(command, "did not free its port", "")
        elif command.restart_at:
            _launch(command)
        elif launch.status == Launch.Status.LOST:
            _move(command, Status.LOST, detail=launch.error)
        else:
            _move(command, Status.STOPPED, detail=_proof(launch, list(holders)))

    _step(command, conclude)


def _proof(launch: Launch, free: list[int]) -> str:
    if not launch.pid:
        return "It had not yet started."
    grace = wording.duration(timedelta(seconds=launch.grace))
    parts = [f"It did not end within {grace}, so it was killed."] if launch.forced else []
    parts += ["None of its processes is left.", *(f"Port {port} was seen free." for port in free)]
    return " ".join(parts)


def _ended(command: Command, launch: Launch) -> None:
    """It ended without being asked to."""
    last_words = output.tail(launch, NOTICE_OUTPUT).strip()
    if launch.status == Launch.Status.SUCCEEDED:
        _move(command, Status.EXITED, detail=f"It exited with status 0. {launch.error}".strip())
        _notify(command, "exited", last_words)
        return
    lost = launch.status == Launch.Status.LOST
    what = "was lost" if lost else "failed"
    steady = launch.started_at and launch.ended_at and launch.ended_at - launch.started_at >= STEADY
    restarts = 0 if steady else command.restarts
    if restarts < command.max_restarts:
        pause = min(FIRST_BACKOFF * 2 ** min(restarts, 20), LONGEST_BACKOFF)
        plan = f"Restart {restarts + 1} of {command.max_restarts} follows after {wording.duration(pause)}."
        at = timezone.now() + pause
        _move(command, Status.RESTARTING, detail=f"{launch.error} {plan}", restarts=restarts, restart_at=at)
        if not restarts:  # One notice as a crash loop begins, and one as it is given up.
            _notify(command, f"{what}, and is being restarted", last_words)
        return
    given_up = f" It was given up after {wording.counted(restarts, 'restart')}." if restarts else ""
    _move(command, Status.LOST if lost else Status.FAILED, detail=launch.error + given_up)
    _notify(command, what, last_words)


def _notify(command: Command, what: str, last_words: str) -> None:
    text = command.detail
    if command.status == Status.EXITED:
        tone = Message.Tone.PLAIN  # Such a notice is Markdown, so the output goes in a code block.
        last_words = "\n".join(f"    {line}" for line in last_words.splitlines())
    else:
        tone = Message.Tone.BAD
    if last_words:
        text += f"\n\nIts last output:\n\n{last_words}"
    source = command.conversation or Conversation.objects.main()
    notices.post(source, f"The background command “{command}” {what}", text, tone=tone)


def start_with_nightdesk(command: Command) -> None:
    """A refusal, such as a port that is held, is left to the launch, which records it and gives notice."""
    if not (observe(command).is_active or command.is_elsewhere):
        _step(command, lambda: _launch(command))

"""Looks at everything that unattended work depends on."""

import shutil
from collections.abc import Iterator
from datetime import timedelta
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from assistant import plugins, wording, zones
from assistant.backups import keys, shelf
from assistant.chat.delivery import destinations
from assistant.errors import Failed
from assistant.models import Destination, Profile, Run
from assistant.runtime import heartbeats, membership
from assistant.upkeep.findings import FAILED, OK, RESTART, START, WARNING, Finding

MOST_SKEW = timedelta(seconds=5)
STALLED = timedelta(minutes=2)
FULL_BYTES, LOW_BYTES = 100 * 2**20, 2**30
STALE_BACKUP = timedelta(days=2)


def examine(*, call_profiles: bool, send_test: bool) -> Iterator[Finding]:
    yield from (_clock(), _workers(), _zone(), _disk(), _backups(), _key())
    for path in plugins.examiners:
        yield from import_string(path)()
    yield from _profiles(call_profiles)
    yield from _destinations(send_test)


def _clock() -> Finding:
    if connection.vendor == "postgresql":
        before = timezone.now()
        theirs = connection.cursor().execute("SELECT clock_timestamp()").fetchone()[0]
        if (skew := max(before - theirs, theirs - timezone.now())) > MOST_SKEW:
            detail = f"This machine's time is {wording.duration(skew)} from the database's."
            return Finding("clock", FAILED, detail, "Turn on network time on both: timedatectl set-ntp true")
    missing = heartbeats.missing()
    if heartbeats.ESSENTIAL[heartbeats.CLOCK] not in missing:
        return Finding("clock", OK, "Running.")
    if len(missing) == len(heartbeats.ESSENTIAL):
        return Finding("clock", WARNING, "Not running, so nothing starts on time.", START)
    return Finding("clock", FAILED, "Not running, although workers are.", RESTART)


def _workers() -> Finding:
    missing = heartbeats.missing()
    if len(missing) == len(heartbeats.ESSENTIAL):
        if count := Run.objects.open().exclude(status=Run.Status.WAITING).count():
            return Finding(
                "workers", FAILED, f"Not running, with {wording.counted(count, 'run')} to do.", START
            )
        return Finding("workers", WARNING, "Not running.", START)
    if absent := [name for name in missing if name != heartbeats.ESSENTIAL[heartbeats.CLOCK]]:
        return Finding("workers", FAILED, f"Not running: {', '.join(absent)}.", RESTART)
    if silent := [machine.name for machine in membership.silent()]:
        mend = "Start `serve` there, or use `nightdesk machine retire`."
        return Finding("workers", FAILED, f"Nothing is heard from {', '.join(silent)}.", mend)
    waiting = OrmQ.objects.filter(
        key__startswith=heartbeats.GENERAL_CLUSTER, lock__lt=timezone.now() - STALLED
    )
    if count := waiting.count():
        detail = f"Running, but {wording.counted(count, 'job')} waited over {wording.duration(STALLED)}."
        return Finding("workers", FAILED, detail, RESTART)
    return Finding("workers", OK, "Running.")


def _zone() -> Finding:
    zone = zones.machine()
    detail = f"{zone}, where it is {wording.moment(timezone.now().replace(second=0), zone)}."
    named = settings.SHELL_TZ.removeprefix(":")
    if named and zone == "UTC" and not _is_zone(named):
        mend = "Set TZ to a name such as Europe/Paris, or unset it."
        return Finding("zone", WARNING, f"TZ is “{named}”, which names no zone. It uses {detail}", mend)
    return Finding("zone", OK, detail)


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (LookupError, OSError, ValueError):
        return False
    return True


def _disk() -> Finding:
    free = shutil.disk_usage(settings.DATA_DIR).free
    size = sum(path.stat().st_size for path in settings.DATA_DIR.glob("*.sqlite3*"))  # with its log
    detail = f"{filesizeformat(free)} free for {settings.DATA_DIR}."
    detail += f" The database takes {filesizeformat(size)}." if size else ""
    if free >= max(LOW_BYTES, size):  # A restore needs room for a second database.
        return Finding("disk", OK, detail)
    mend = "Free some space. `nightdesk prune --days 30` removes older command output."
    return Finding("disk", FAILED if free < FULL_BYTES else WARNING, detail, mend)


def _backups() -> Finding:
    if not settings.KEEP_BACKUPS:
        return Finding("backups", OK, "Nightly backups are turned off by NIGHTDESK_KEEP_BACKUPS.")
    age = shelf.nightly_age()
    if age is not None and timedelta(seconds=age) < STALE_BACKUP:
        return Finding("backups", OK, f"The latest is {_ago(age)} old, in {shelf.folder()}.")
    if age is None and not Run.objects.filter(due_at__lt=timezone.now() - STALE_BACKUP).exists():
        return Finding("backups", OK, "None yet. `serve` makes one each night.")
    detail = f"The latest nightly one here is {_ago(age)} old." if age else "There is no nightly one here."
    return Finding(
        "backups", WARNING, detail, "Keep `serve` running. Until then, use `nightdesk backup FILE`."
    )


def _ago(seconds: float) -> str:
    return wording.duration(timedelta(seconds=seconds))


def _key() -> Finding:
    detail, mend = keys.trouble()
    return Finding("secrets", FAILED if detail else OK, detail or "None is locked.", mend)


def _profiles(call: bool) -> Iterator[Finding]:
    every = list(Profile.objects.all())
    if not every:
        detail = "There is none, so only reminders and commands work."
        yield Finding("profiles", WARNING, detail, "Add one in Settings, or with `nightdesk profile add`.")
    for profile in every:
        problem, detail = _call(profile) if call else (profile.problem, "not called, and has no known fault")
        if problem:
            mend = f'Start its server, or correct it with `nightdesk profile edit "{profile}"`.'
            yield Finding("profiles", FAILED, f"{profile}: {problem}", mend)
        else:
            yield Finding("profiles", OK, f"{profile}: {detail}.")


def _call(profile: Profile) -> tuple[str, str]:
    from assistant.agent import checkup  # It loads the model libraries.

    try:
        result = checkup.check(profile)
    except Failed as error:
        return str(error), ""
    return result.error, f"{profile.model} answered in {_ago(result.seconds)}"


def _destinations(send_test: bool) -> Iterator[Finding]:
    every = list(Destination.objects.all())
    if not every:
        yield Finding("destinations", OK, "There is none, so notices appear only in Nightdesk.")
    for each in every:
        try:
            yield Finding("destinations", OK, f"{each}: {_standing(each, send_test)}")
        except Failed as error:
            mend = (
                f'Once its service works, use `nightdesk destination retry "{each}"`. '
                "If its address is wrong, remove it and add it again."
            )
            yield Finding("destinations", FAILED, f"{each}: {error}", mend)


def _standing(destination: Destination, send_test: bool) -> str:
    if send_test:
        destinations.test(destination)
    failing = destination.deliveries.troubled()
    if latest := failing.last():
        raise Failed(f"{wording.counted(failing.count(), 'message')} could not be sent. {latest.error}")
    if send_test:
        return "it accepted a test message."
    if sent := destination.deliveries.exclude(sent_at=None).values_list("sent_at", flat=True).last():
        return f"it last took a message on {wording.moment(sent, zones.machine())}."
    return "nothing has been sent yet. Try it with --send-test."

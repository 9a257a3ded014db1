"""Joining the machines of a database, falling silent among them, and leaving for good."""

import socket

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac
from django_q.models import OrmQ

from assistant import plugins, runs, vault
from assistant.errors import Failed
from assistant.models import Machine, Run, Secret
from assistant.runtime import heartbeats, machines, wakeups
from assistant.site.sharing import LOCAL


def _key_digest() -> str:
    return salted_hmac("machine", "key", algorithm="sha256").hexdigest()


def require_common_key() -> None:
    """With another key, what this machine queues would be dropped and what it seals could not be read."""
    if settings.SHARED_DATABASE and (
        other := Machine.objects.exclude(key_digest__in=["", _key_digest()]).first()
    ):
        raise Failed(
            f"The key in {vault.key_source()} is not the one that the machine “{other}” started with. "
            "Set NIGHTDESK_KEY to that one. "
            "If it is lost, stop every machine and run `nightdesk machine rekey`."
        )


def join(*, works: bool) -> None:
    """Called as `serve` starts, and refuses if it must not."""
    if settings.SHARED_DATABASE or settings.VAULT_KEY:
        vault.require_key(Secret.objects.all())
    if not settings.SHARED_DATABASE:
        return
    # A frozen process keeps its connection alive, and so its locks. Commands, such as a restore, may dawdle.
    connection.settings_dict["OPTIONS"]["options"] += " -c idle_in_transaction_session_timeout=15s"
    place = f"{socket.gethostname()}:{settings.DATA_DIR}"
    with transaction.atomic():
        # Of two that start together with different keys, the second must see the first.
        connection.cursor().execute(f"LOCK TABLE {Machine._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
        require_common_key()
        if twin := working().filter(name=settings.MACHINE).exclude(place=place).first():
            raise Failed(
                f"The machine “{twin}” is already working, from {twin.place}. If this data folder is a copy "
                f"of that one, remove {settings.DATA_DIR / 'machine.name'}."
            )
        fields = {"key_digest": _key_digest(), "place": place, **({"seen_at": Now()} if works else {})}
        Machine.objects.update_or_create(name=settings.MACHINE, defaults=fields)


def working() -> QuerySet[Machine]:
    return machines.workers().filter(heartbeats.fresh())


def silent() -> QuerySet[Machine]:
    return machines.workers().exclude(heartbeats.fresh())


def rekey() -> None:
    """Let the next machine to start bring the key."""
    if busy := working().first():
        raise Failed(f"The machine “{busy}” is working. Stop every machine first.")
    Machine.objects.update(key_digest="")


@transaction.atomic
def retire(name: str, successor: str = "") -> str:
    """Forget a machine that will not return. Its work goes to the successor, whose name is returned."""
    if not (machine := Machine.objects.filter(name=name.strip().lower()).first()):
        raise ValidationError(f"There is no machine named “{name}”. See `nightdesk machine list`.")
    if working().filter(pk=machine.pk).exists():
        raise Failed(f"The machine “{machine}” is working. Stop it first.")
    machine.delete()
    if (successor := machines.choose(successor)) == machine.name:
        raise ValidationError(f"No other machine takes the work of “{machine}”. Name one with --to.")
    # What it had begun may have left files there, and cannot go on without them.
    for run in Run.objects.open().filter(machine=machine.name):
        runs.end(run, Run.Status.FAILED, error=f"Its machine, {machine}, was retired.")
    plugins.machine_retired.send(Machine, name=machine.name)
    OrmQ.objects.filter(key__endswith=f"@{machine}").delete()
    _hand_over(Q(machine=machine.name), successor)
    wakeups.after_commit(wakeups.PAGES)
    return successor


def after_restore() -> str:
    """What an SQLite database held is now this machine's, and on SQLite everything is. May give a note."""
    if not settings.SHARED_DATABASE:
        _hand_over(~Q(machine__in=["", LOCAL]), LOCAL)
        Machine.objects.all().delete()
        return ""
    _hand_over(Q(machine=LOCAL), settings.MACHINE)
    Machine.objects.update(key_digest="")
    if not (others := [each.name for each in machines.workers() if each.name != settings.MACHINE]):
        return ""
    return (
        f"This machine is “{settings.MACHINE}”, and work that needs the disk of {', '.join(others)} waits. "
        f"To take the place of one of them, write its name in {settings.DATA_DIR / 'machine.name'}."
    )


def _hand_over(rows: Q, successor: str) -> None:
    for model in apps.get_models():
        if any(field.name == "machine" for field in model._meta.fields):
            model._default_manager.filter(rows).update(machine=successor)

"""Opening, answering and expiring pauses. An answer belongs to one pause and counts once."""

from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from assistant import plugins, runs, vault, wording
from assistant.agent import grants
from assistant.chat import notices
from assistant.errors import Failed
from assistant.models import Call, Event, Pause, Run, Secret
from assistant.models.pauses import PATIENCE
from assistant.runtime import wakeups

LONGEST_ANSWER = 20_000
# The clock finds an expiry this far off by itself. Waking it would only slow the card down.
SEEN_UNASKED = timedelta(minutes=5)


def open_for(run: Run, call: Call, pause: Pause) -> None:
    """Store a pause and show its card. The caller holds the run's lease, and then makes it wait."""
    now = timezone.now()
    sponsor = plugins.sponsor_of(run.conversation)
    redact = vault.redactor()
    pause.run, pause.call = run, call
    pause.prompt, pause.detail = redact(pause.prompt), redact(pause.detail)
    pause.choices = [redact(choice) for choice in pause.choices]
    pause.expires_at = sponsor.pause_deadline(now) if sponsor else now + PATIENCE
    pause.save()
    runs.log(run, Event.Kind.PAUSE, pause.prompt)
    notices.show_card(pause)
    if pause.expires_at - now < SEEN_UNASKED:
        wakeups.after_commit(wakeups.CLOCK)


def answer(pause: Pause, text: str) -> None:
    """Answer a question, or give a credential."""
    _require_open(pause)
    if pause.kind == Pause.Kind.APPROVAL:
        raise ValidationError(f"Pause {pause.pk} asks for approval. Approve it or deny it.")
    if pause.kind == Pause.Kind.CREDENTIAL:
        provide_secret(pause.subject, text)
        pause.refresh_from_db()
        return
    text = _clean(text)
    if not text:
        raise ValidationError("The answer is empty.")
    chosen = text if text in pause.choices else None
    chosen = chosen or next((choice for choice in pause.choices if _plain(choice) == _plain(text)), None)
    if pause.only_choices and not chosen:
        raise ValidationError(f"Answer with one of these: {'; '.join(pause.choices)}.")
    _settle(pause, Pause.Status.ANSWERED, chosen or text)


def approve(pause: Pause, *, always: bool = False) -> None:
    _require_open(pause)
    if pause.kind != Pause.Kind.APPROVAL:
        raise ValidationError(
            f"Pause {pause.pk} is a {pause.kind}, so it needs an answer and not an approval."
        )
    if always and not pause.grants:
        raise ValidationError("This can only be approved once at a time.")
    with transaction.atomic():
        _settle(pause, Pause.Status.APPROVED, "Always" if always else "")
        if always:
            grants.add(pause.run.conversation, pause.grants)


def deny(pause: Pause, note: str = "") -> None:
    _require_open(pause)
    _settle(pause, Pause.Status.DENIED, _clean(note))


@transaction.atomic
def provide_secret(name: str, value: str) -> Secret:
    """Store a secret, and let every run that was waiting for it go on."""
    secret = vault.store(name, value)
    waiting = Pause.objects.open().filter(kind=Pause.Kind.CREDENTIAL, subject__iexact=secret.name)
    for pause in waiting.filter(expires_at__gt=timezone.now()):
        _settle(pause, Pause.Status.ANSWERED, "")
    return secret


def expire_due(now: datetime) -> None:
    for pause in Pause.objects.open().filter(expires_at__lte=now).select_related("run"):
        waited = wording.duration(pause.expires_at - pause.created_at)
        with transaction.atomic():
            # It may just have been answered, and its run be waiting on a newer pause.
            if _lock_if_open(pause):
                why = f"Nobody answered within {waited}: {pause.prompt}"
                runs.end(pause.run, Run.Status.EXPIRED, error=why)


def _lock_if_open(pause: Pause) -> bool:
    """Locks the run, so that of two last answers given together one sees the other."""
    waiting = runs.change(pause.run, Run.Status.WAITING, status=Run.Status.WAITING)
    return waiting and Pause.objects.open().filter(pk=pause.pk).exists()


def _clean(text: str) -> str:
    if len(text) > LONGEST_ANSWER:
        raise ValidationError(f"An answer may have up to {LONGEST_ANSWER:,} characters.")
    return vault.redact(text.replace("\r\n", "\n").strip())


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")


def _require_open(pause: Pause) -> None:
    pause.refresh_from_db()
    if pause.expires_at <= (now := timezone.now()):  # The clock may be down.
        expire_due(now)
        pause.refresh_from_db()
    if not pause.is_open:
        raise _too_late(pause)


def _too_late(pause: Pause) -> Failed:
    if pause.status == Pause.Status.EXPIRED:
        return Failed(
            "Too late: this pause has expired, and its run has ended. Retry the run to be asked again."
        )
    if pause.status == Pause.Status.CANCELLED:
        return Failed("Too late: this pause's run has ended.")
    said = f" (“{pause.answer}”)" if pause.answer else ""
    return Failed(f"This pause was already {pause.status}{said}. Only the first answer counts.")


@transaction.atomic
def _settle(pause: Pause, status: Pause.Status, text: str) -> None:
    run = pause.run
    if won := _lock_if_open(pause):
        Pause.objects.filter(pk=pause.pk).update(status=status, answer=text, settled_at=timezone.now())
    pause.refresh_from_db()
    if not won:
        raise _too_late(pause)
    runs.log(run, Event.Kind.ANSWER, f"{status.label}: {text}" if text else f"{status.label}.")
    wakeups.after_commit(wakeups.OUTBOX)  # Its card may be open in Telegram too.
    if not run.pauses.filter(status=Pause.Status.OPEN).exists():
        runs.requeue(run)

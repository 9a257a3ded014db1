from django.core.management import call_command
from django.utils import timezone
from django_q.models import Schedule

from assistant.chat.delivery import outbox
from assistant.chat.telegram import poller
from assistant.models import SignInLink


def plan() -> None:
    Schedule.objects.get_or_create(
        func="assistant.runtime.housekeeping.tidy",
        defaults={"name": "Remove expired sign-ins", "schedule_type": Schedule.DAILY},
    )


def tidy() -> None:
    call_command("clearsessions")
    outbox.prune()
    poller.prune()
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()

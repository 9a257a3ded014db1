"""Adding, testing and removing destinations."""

import re
from collections.abc import Iterable
from contextlib import closing

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from assistant import vault
from assistant.chat.delivery import sending
from assistant.chat.delivery.courier import Courier
from assistant.chat.delivery.letters import Refused
from assistant.models import Delivery, Destination, Secret
from assistant.models.deliveries import SECRET_PREFIX
from assistant.runtime import wakeups

LONGEST_URL = 4000


def find(name: str) -> Destination:
    wanted = " ".join(name.split())
    if found := Destination.objects.filter(name__iexact=wanted).first():
        return found
    known = ", ".join(Destination.objects.values_list("name", flat=True))
    hint = f"There are: {known}." if known else "Add one with `nightdesk destination add`."
    raise ValidationError(f"There is no destination named “{vault.redact(wanted)}”. {hint}")


def find_all(names: Iterable[str]) -> list[Destination]:
    try:
        return [find(name) for name in names]
    except ValidationError as error:
        raise ValidationError({"deliver": error}) from error


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise ValidationError("A destination's name is up to 64 letters, digits, spaces, dots and hyphens.")
    if name.casefold() == Destination.TELEGRAM:
        raise ValidationError("The name “telegram” is kept for the two-way bot. Choose another.")
    if Destination.objects.filter(name__iexact=name).exists():
        raise ValidationError(
            f"There is a destination named “{name}” already. Remove it, or use another name."
        )
    return name


def add(name: str, url: str, *, follows_main: bool = True) -> Destination:
    name, url = clean_name(name), url.strip().removeprefix("\ufeff")
    if len(url) > LONGEST_URL:
        raise ValidationError(f"A destination's URL may have up to {LONGEST_URL:,} characters.")
    if "://" not in url:
        raise ValidationError("Give an Apprise URL, such as ntfys://ntfy.example.org/TOPIC.")
    if not url.isprintable() or re.search(r"\s\w+://", url):
        raise ValidationError("Give one URL, on one line. Add a destination for each.")
    try:
        with closing(Courier(url)) as courier:
            service = courier.open()
    except Refused as error:
        hint = " For a webhook, write json:// or jsons://." if url.lower().startswith("http") else ""
        raise ValidationError(f"Apprise cannot use that URL. {error}{hint}") from error
    return store(name, service, url, follows_main=follows_main)


def store(name: str, service: str, value: str, *, follows_main: bool = True) -> Destination:
    try:
        with transaction.atomic():
            vault.seal(secret := Secret(name=f"{SECRET_PREFIX}to/{name}"), value)
            wakeups.after_commit(wakeups.PAGES)
            return Destination.objects.create(
                name=name, service=service[:100], secret=secret, follows_main=follows_main
            )
    except IntegrityError as error:
        raise ValidationError(f"There is a destination named “{name}” already.") from error


def test(destination: Destination) -> None:
    """Send at once, past the outbox and quiet hours. It raises Failed with the reason."""
    message = Delivery(heading="Test from Nightdesk", text=f"The destination “{destination}” works.")
    with closing(sending.sender_for(destination)) as sender:
        sender.send(message)


@transaction.atomic
def remove(destination: Destination) -> str:
    """Its unsent messages go with it. Returns what happened, in words."""
    chosen_by = [scope for scope in destination.scopes.all() if scope.destinations.count() == 1]
    titles = ", ".join(f"“{scope}”" for scope in chosen_by)
    # Or the dispatcher could close a card meanwhile, which adds a message that the deletion would miss.
    list(Delivery.objects.filter(destination=destination, is_open=True).select_for_update().values("pk"))
    destination.secret.delete()
    wakeups.after_commit(wakeups.PAGES)
    fallback = f" The default destinations now apply to {titles}." if titles else ""
    return f"Removed the destination “{destination}”.{fallback}"

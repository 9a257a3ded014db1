"""Tokens and money: typed-in prices, and what each task or chat has used each day."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db.models import F, Max, QuerySet, Sum
from django.utils import timezone

from assistant.models import Price, Run, Spend

USUAL_PERIOD = timedelta(days=29)  # before today
TOTALS = {
    "tokens_in": Sum("input_tokens"),
    "tokens_out": Sum("output_tokens"),
    "dollars": Sum("cost"),
    "unpriced": Max("unpriced_model"),
}


def day_of(moment: datetime, zone: str) -> date:
    return moment.astimezone(ZoneInfo(zone)).date()


def amount(text: str) -> Decimal:
    """Dollars as people type them."""
    plain = text.strip().lower().removeprefix("us").strip("$ ").removesuffix("usd").strip()
    if "," in plain:
        raise ValidationError(f"The comma in “{text}” could mean two things. Write it like 1.50 or 1500.")
    if not (plain.isascii() and plain.replace(".", "", 1).isdecimal()):
        raise ValidationError(f"“{text}” is not an amount in US dollars, such as 2.50.")
    return Decimal(plain)


def price_of(model: str) -> Price | None:
    return Price.objects.filter(model__iexact=model.strip()).first()


def set_price(model: str, input_price: str, output_price: str) -> Price:
    """It counts from the next reply on."""
    price = price_of(model) or Price(model=model.strip())
    price.input, price.output = amount(input_price), amount(output_price)
    price.full_clean()
    price.save()
    return price


def record(run: Run, sent: int, received: int, cost: Decimal | None) -> None:
    """Add one reply to its day."""
    day = day_of(timezone.now(), run.zone)
    added = {
        "input_tokens": F("input_tokens") + sent,
        "output_tokens": F("output_tokens") + received,
        **({"unpriced_model": run.model} if cost is None else {"cost": F("cost") + cost}),
    }
    row = Spend.objects.filter(conversation=run.conversation_id, day=day)
    if not row.update(**added):
        # Another worker may be adding the day's first reply too.
        first = Spend(conversation_id=run.conversation_id, day=day)
        Spend.objects.bulk_create([first], ignore_conflicts=True)
        row.update(**added)


def by_day(since: date) -> QuerySet[Spend, Any]:
    return Spend.objects.filter(day__gte=since).values("day").annotate(**TOTALS).order_by("-day")


def by_task(since: date) -> QuerySet[Spend, Any]:
    rows = Spend.objects.filter(day__gte=since).values("conversation")
    named = rows.annotate(name=Max("conversation__title", default="Deleted chats"), **TOTALS)
    return named.order_by(F("dollars").desc(), F("tokens_in").desc())

"""Times and amounts as pages, notices and commands all say them."""

from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(dollars: Decimal) -> str:
    """To the cent, or to two digits below that."""
    return f"${dollars:,.{max(2, 1 - dollars.adjusted()) if dollars else 2}f}"


def duration(span: timedelta) -> str:
    seconds = span.total_seconds()
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 60:
        return f"{round(seconds, 1):g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = [(days, counted(days, "day")), (hours, counted(hours, "hour")), (minutes, f"{minutes} min")]
    return " ".join([text for amount, text in parts if amount][:2])


def moment(when: datetime, zone: str) -> str:
    local = when.astimezone(ZoneInfo(zone))
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M}" + (f":{local:%S}" if local.second else "")

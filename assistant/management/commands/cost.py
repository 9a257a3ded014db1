from argparse import ArgumentParser
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from assistant import costs, wording, zones
from assistant.management import base
from assistant.models import Price


def _totals(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "input_tokens": row["tokens_in"],
        "output_tokens": row["tokens_out"],
        "cost": float(row["dollars"]),
        "leaves_out": row["unpriced"],
    }


def _in_words(row: Mapping[str, Any]) -> dict[str, str]:
    cost = wording.money(row["dollars"])
    if row["unpriced"]:
        unknown = f"no price for {row['unpriced']}"
        cost = f"at least {cost}; {unknown}" if row["dollars"] else unknown
    return {"tokens_in": f"{row['tokens_in']:,}", "tokens_out": f"{row['tokens_out']:,}", "cost": cost}


def _since(days: int) -> date:
    return costs.day_of(timezone.now(), zones.machine()) - timedelta(days=min(days, 36_500) - 1)


def _price(price: Price) -> dict[str, Any]:
    return {"model": price.model, "input": float(price.input), "output": float(price.output)}


class Command(base.Command):
    help = "Show tokens and US dollars, and type in prices."
    example = "nightdesk cost days --days 7"

    def add_arguments(self, parser: ArgumentParser) -> None:
        for handler, example in ((self.do_days, self.example), (self.do_tasks, "nightdesk cost tasks")):
            listing = self.subcommand(handler, example)
            listing.add_argument(
                "--days",
                type=base.positive,
                default=costs.USUAL_PERIOD.days + 1,
                metavar="N",
                help="default: %(default)s",
            )
        price = self.subcommand(self.do_price, "nightdesk cost price qwen3 0.20 0.60")
        for name in ("model", "input", "output"):
            price.add_argument(name)
        self.subcommand(self.do_prices, "nightdesk cost prices")
        self.subcommand(self.do_unprice, "nightdesk cost unprice qwen3").add_argument("model")

    def do_days(self, days: int) -> None:
        """Add up each day."""
        self._add_up("day", [(row["day"].isoformat(), row) for row in costs.by_day(_since(days))])

    def do_tasks(self, days: int) -> None:
        """Add up each task and chat, dearest first."""
        self._add_up("title", [(row["name"], row) for row in costs.by_task(_since(days))])

    def do_price(self, model: str, input: str, output: str) -> None:
        """Set a model's price, in US dollars for a million tokens in and out."""
        self.emit(_price(costs.set_price(model, input, output)))

    def do_prices(self) -> None:
        """List the prices that were typed in."""
        self.emit([_price(price) for price in Price.objects.all()])

    def do_unprice(self, model: str) -> None:
        """Remove a price that was typed in."""
        if not (price := costs.price_of(model)):
            raise ValidationError(f"No price was typed in for “{model}”.")
        price.delete()
        self.emit({"model": price.model}, f"Removed the price of {price}.")

    def _add_up(self, heading: str, rows: list[tuple[str, Any]]) -> None:
        cells = _totals if self.json else _in_words
        self.emit([{heading: label, **cells(row)} for label, row in rows])

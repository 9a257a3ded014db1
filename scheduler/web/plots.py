"""A task's latest runs as bar plots. Positions are percentages, so the SVG fits any width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from assistant import wording
from assistant.models import Run

MOST_RUNS = 60
FEWEST_SLOTS = 20  # So that three runs do not make three slabs.
LOWEST = 4  # So that a small amount can be told from none.


@dataclass(frozen=True)
class Bar:
    run: Run
    left: float
    width: float
    height: float
    text: str

    @property
    def top(self) -> float:
        return round(100 - self.height, 2)


@dataclass(frozen=True)
class Plot:
    name: str
    summary: str
    bars: list[Bar]


def of(runs: Sequence[Run]) -> list[Plot]:
    """`runs` are the oldest first. A plot with nothing to show is left out."""
    plots = [
        _outcomes(runs),
        _amounts("Duration", runs, _seconds, lambda seconds: wording.duration(timedelta(seconds=seconds))),
        # Where no price is known, tokens stand in for money.
        _amounts("Cost", runs, lambda run: float(run.cost or 0), _money)
        or _amounts("Tokens", runs, lambda run: run.input_tokens + run.output_tokens, "{:,.0f}".format),
    ]
    return [plot for plot in plots if plot]


def _money(dollars: float) -> str:
    return wording.money(Decimal(dollars))


def _seconds(run: Run) -> float:
    """Time at work. Where it is recorded, that leaves out the wait for an answer."""
    if run.kind == Run.Kind.REMINDER or not (run.started_at and run.finished_at):
        return 0
    return run.active_seconds or (run.finished_at - run.started_at).total_seconds()


def _bar(runs: Sequence[Run], index: int, height: float, text: str) -> Bar:
    slot = 100 / max(len(runs), FEWEST_SLOTS)
    return Bar(
        runs[index], round(100 - slot * (len(runs) - index - 0.2), 2), round(slot * 0.8, 2), height, text
    )


def _outcomes(runs: Sequence[Run]) -> Plot:
    # Height says it too, for those who cannot tell the colours apart.
    heights: dict[str, int] = dict.fromkeys(Run.FAILURES, 100) | {Run.Status.SUCCEEDED: 55}
    bars = [_bar(runs, index, heights.get(run.status, 25), run.status) for index, run in enumerate(runs)]
    succeeded = sum(run.status == Run.Status.SUCCEEDED for run in runs)
    return Plot("Outcome", f"{succeeded} of {len(runs)} succeeded", bars)


def _amounts(
    name: str, runs: Sequence[Run], amount_of: Callable[[Run], float], spell: Callable[[float], str]
) -> Plot | None:
    amounts = {index: amount for index, run in enumerate(runs) if (amount := amount_of(run)) > 0}
    if not amounts:
        return None
    most, mean = max(amounts.values()), sum(amounts.values()) / len(amounts)
    bars = [
        _bar(runs, index, round(max(100 * amount / most, LOWEST), 2), spell(amount))
        for index, amount in amounts.items()
    ]
    return Plot(name, f"mean {spell(mean)}, most {spell(most)}", bars)

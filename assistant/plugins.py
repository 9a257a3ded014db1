"""Where the apps above the core plug in. They fill these in `AppConfig.ready()`."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol

from django.dispatch import Signal

from assistant.models import Conversation, Message, Run, Todo


class Sponsor(Protocol):
    """Whatever owns a scope conversation and starts its runs."""

    def get_absolute_url(self) -> str: ...

    def run_again(self) -> Run: ...

    def pause_deadline(self, now: datetime) -> datetime: ...

    def objection_to(self, run: Run) -> str:
        """Why the run may not ask the model again. Blank if it may."""


sponsor_finders: list[Callable[[Conversation], Sponsor | None]] = []
# Processes that `serve` keeps alive beside the clusters: name and dotted path. One that returns is
# started again by a wake-up on the channel of its name.
services: dict[str, str] = {}
# Dotted paths of functions that yield live pieces for the overview.
overview_panels: list[str] = []
# Dotted paths of functions that yield live pieces for a run's page. Each takes the run.
run_panels: list[str] = []
# Asked over and over, in the run's transaction, once a run that needs proof says it is done. Each takes
# the run and the number of that claim, never blocks, and gives what is amiss: blank if nothing is, and
# None while it cannot tell yet.
inspectors: list[Callable[[Run, int], str | None]] = []
# By kind, what checks a TODO step's deliverable. It gives the evidence, or raises Failed.
deliverables: dict[str, Callable[[Todo, str], str]] = {}
# Links in the side bar: label, URL name and icon.
navigation: list[tuple[str, str, str]] = []
# The same, for the few that a phone keeps in sight.
main_navigation: list[tuple[str, str, str]] = []
# Each gives safe HTML to add to a notice, or nothing. They run once for each notice shown.
notice_controls: list[Callable[[Message], str]] = []
# What those read of a message, for `select_related`, so that they need no query of their own.
notice_relations: list[str] = []
# A reminder's buttons in a messenger: a short label, and what it does to the reminder's run.
reminder_buttons: dict[str, Callable[[Run], object]] = {}
# Dotted paths of functions for `prune`. A pruner takes the cutoff, and yields names and counts of what it
# has removed. The others give a condition on runs that must stay, however old.
pruners: list[str] = []
needed_runs: list[str] = []
# Dotted paths of functions that yield findings for `doctor`.
examiners: list[str] = []
# Dotted paths of functions that take up a restored database's open work. Each may give a note for the user.
after_restore: list[str] = []

# Both are sent inside the transaction that made the change.
run_ended = Signal()  # with `run`
setup_changed = Signal()  # a profile or a secret was saved, removed or rejected
# Sent every few seconds, once dead workers have lost their leases, so that their work can be taken up.
sweeping = Signal()
# Sent when a clock has started or woken, and has fired what was due. The heartbeats still show the gap.
clock_returned = Signal()
# Sent with `name`, before the machine's rows are handed to its successor.
machine_retired = Signal()


def sponsor_of(conversation: Conversation) -> Sponsor | None:
    return next((found for find in sponsor_finders if (found := find(conversation))), None)

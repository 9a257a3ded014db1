"""Django admin, for looking things up. State changes only through actions, and secrets are not here."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.timezone import localtime

from assistant import pauses, runs, wording
from assistant.chat import turns
from assistant.chat.delivery import outbox
from assistant.errors import Failed
from assistant.models import (
    Bot,
    Conversation,
    Delivery,
    Destination,
    Heartbeat,
    Message,
    Outage,
    Pause,
    Profile,
    Run,
)
from assistant.web.actions import explain

admin.site.site_header = admin.site.site_title = "Nightdesk admin"
admin.site.index_title = "Maintenance"
admin.site.enable_nav_sidebar = False  # The tables need the room.


class ReadOnly(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


def each(act: Callable[[Any], object], label: str, done: str = "") -> Callable[..., None]:
    """An action that calls the pages' own function on each row. `done` counts those that say nothing."""

    @admin.action(description=label)
    def apply(page: admin.ModelAdmin, request: HttpRequest, selected: QuerySet) -> None:
        count = 0
        for row in selected:
            try:
                outcome = act(row)
            except (ValidationError, Failed) as error:
                page.message_user(request, f"{row}: {explain(error)}", messages.WARNING)
                continue
            if isinstance(outcome, str):
                page.message_user(request, f"{row}: {outcome}")
            else:
                count += 1
        if count:
            page.message_user(request, f"{done} {wording.counted(count, str(page.opts.verbose_name))}.")

    apply.__name__ = act.__name__
    return apply


@admin.register(Run)
class RunAdmin(ReadOnly):
    list_display = ["id", "title", "kind", "status", "due_at", "started_at", "short_error"]
    list_display_links = ["id", "title"]
    list_filter = ["status", "kind", ("error", admin.EmptyFieldListFilter), "due_at"]
    search_fields = ["title", "instruction", "result", "error"]
    readonly_fields = ["transcript"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    actions = [
        each(runs.cancel, "Cancel the selected runs", "Cancelled"),
        each(turns.retry, "Retry the selected runs", "Retried"),
    ]

    def transcript(self, run: Run) -> str:
        return "\n".join(
            f"{localtime(event.at):%H:%M:%S} {event.kind}: {event.text}" for event in run.events.all()
        )

    @admin.display(description="error", ordering="error")
    def short_error(self, run: Run) -> str:
        return Truncator(run.error).chars(160)


@admin.register(Pause)
class PauseAdmin(ReadOnly):
    list_display = ["__str__", "run", "kind", "status", "created_at", "expires_at"]
    list_filter = ["status", "kind"]
    search_fields = ["prompt", "answer", "run__title"]
    ordering = ["-pk"]
    # Approving and answering are left to the card, which shows what is asked.
    actions = [each(pauses.deny, "Deny the selected pauses", "Denied")]


@admin.register(Conversation)
class ConversationAdmin(ReadOnly):
    list_display = ["title", "kind", "archived", "created_at"]
    list_filter = ["kind", "archived"]
    search_fields = ["title"]
    view_on_site = False  # A scope has no page.


@admin.register(Message)
class MessageAdmin(ReadOnly):
    list_display = ["__str__", "conversation", "kind", "created_at"]
    list_filter = ["kind", "tone"]
    search_fields = ["heading", "text"]
    show_full_result_count = False


@admin.register(Profile)
class ProfileAdmin(ReadOnly):
    list_display = ["name", "provider", "url", "model", "is_default", "problem"]
    exclude = ["key"]
    list_filter = ["provider"]
    search_fields = ["name", "model"]


@admin.register(Heartbeat)
class HeartbeatAdmin(ReadOnly):
    list_display = ["role", "host", "pid", "seen_at"]


@admin.register(Destination)
class DestinationAdmin(ReadOnly):
    list_display = ["name", "service", "follows_main", "rests_until"]
    exclude = ["secret"]
    search_fields = ["name", "service"]
    actions = [each(outbox.retry, "Retry what the selected destinations have not been sent", "Retried")]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnly):
    list_display = ["__str__", "destination", "status", "attempts", "created_at", "sent_at", "error"]
    exclude = ["key"]
    list_filter = ["status", "destination"]
    search_fields = ["heading", "text", "error"]
    ordering = ["-pk"]


@admin.register(Bot)
class BotAdmin(ReadOnly):
    list_display = ["__str__", "chat_name", "owner", "problem"]
    exclude = ["code_digest"]


@admin.register(Outage)
class OutageAdmin(ReadOnly):
    list_display = ["began_at", "ended_at"]

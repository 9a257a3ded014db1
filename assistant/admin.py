"""Django admin, for looking things up. State changes only through actions, and secrets are not here."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from assistant import runs, wording
from assistant.errors import Failed
from assistant.models import (
    Bot,
    Conversation,
    Delivery,
    Destination,
    Event,
    Heartbeat,
    Message,
    Outage,
    Pause,
    Profile,
    Run,
)

admin.site.site_header = admin.site.site_title = "Nightdesk admin"


class ReadOnly:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Transcript(ReadOnly, admin.TabularInline):
    model = Event
    fields = ["at", "kind", "text"]


@admin.register(Run)
class RunAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["id", "title", "kind", "status", "due_at", "started_at", "short_error"]
    list_display_links = ["id", "title"]
    list_filter = ["status", "kind", ("error", admin.EmptyFieldListFilter), "due_at"]
    search_fields = ["title", "instruction", "result", "error"]
    inlines = [Transcript]
    actions = ["cancel"]

    @admin.display(description="error", ordering="error")
    def short_error(self, run: Run) -> str:
        return Truncator(run.error).chars(160)

    @admin.action(description="Cancel the selected runs")
    def cancel(self, request: HttpRequest, selected: QuerySet[Run]) -> None:
        cancelled = 0
        for run in selected:
            try:
                runs.cancel(run)
                cancelled += 1
            except Failed as error:
                self.message_user(request, str(error), messages.WARNING)
        self.message_user(request, f"Cancelled {wording.counted(cancelled, 'run')}.")


@admin.register(Pause)
class PauseAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["__str__", "run", "kind", "status", "created_at", "expires_at"]
    list_filter = ["status", "kind"]
    search_fields = ["prompt", "answer", "run__title"]
    ordering = ["-pk"]


@admin.register(Conversation)
class ConversationAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["title", "kind", "archived", "created_at"]
    list_filter = ["kind", "archived"]
    search_fields = ["title"]
    view_on_site = False  # A scope has no page.


@admin.register(Message)
class MessageAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["__str__", "conversation", "kind", "created_at"]
    list_filter = ["kind", "tone"]
    search_fields = ["heading", "text"]


@admin.register(Profile)
class ProfileAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["name", "provider", "url", "model", "is_default", "problem"]
    exclude = ["key"]
    list_filter = ["provider"]
    search_fields = ["name", "model"]


@admin.register(Heartbeat)
class HeartbeatAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["role", "host", "pid", "seen_at"]


@admin.register(Destination)
class DestinationAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["name", "service", "follows_main", "rests_until"]
    exclude = ["secret"]
    search_fields = ["name", "service"]


@admin.register(Delivery)
class DeliveryAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["__str__", "destination", "status", "attempts", "created_at", "sent_at", "error"]
    exclude = ["key"]
    list_filter = ["status", "destination"]
    search_fields = ["heading", "text", "error"]
    ordering = ["-pk"]


@admin.register(Bot)
class BotAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["__str__", "chat_name", "owner", "problem"]
    exclude = ["code_digest"]


@admin.register(Outage)
class OutageAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["began_at", "ended_at"]

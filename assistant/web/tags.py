"""Template tags and filters. They are built in, so templates need no `load`."""

from datetime import datetime
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from assistant import plugins, wording
from assistant.agent import grants
from assistant.models import Message
from assistant.web import markdown

register = template.Library()
register.filter("markdown", markdown.to_html)
register.filter("unmarked", markdown.to_words)
register.filter("duration", wording.duration)
register.filter("counted", wording.counted)
register.filter("money", wording.money)
register.filter("moment", wording.moment)
register.filter("grant", grants.describe)

# Of runs, pauses, receipts and TODO steps: tone and icon.
STATUSES = {
    "queued": ("plain", "clock"),
    "running": ("accent", "spinner"),
    "waiting": ("warn", "pause"),
    "succeeded": ("good", "check"),
    "answered": ("good", "check"),
    "approved": ("good", "check"),
    "failed": ("bad", "alert"),
    "missed": ("bad", "alert"),
    "interrupted": ("bad", "alert"),
    "expired": ("bad", "clock"),
    "skipped": ("plain", "skip"),
    "cancelled": ("plain", "x"),
    "denied": ("plain", "x"),
    "refused": ("warn", "shield"),
    "done": ("good", "check"),
    "may have happened": ("warn", "question"),
    "in progress": ("accent", "play"),
    "blocked": ("warn", "pause"),
    "claimed": ("plain", "check"),
    "verified": ("good", "shield"),
}


@register.simple_tag
def icon(name: str) -> SafeString:
    """One of the symbols in components/icons.html."""
    return format_html('<svg class="icon icon-{0}" aria-hidden="true"><use href="#icon-{0}"/></svg>', name)


@register.simple_tag
def badge(word: str, tone: str = "", symbol: str = "") -> SafeString:
    """A status as word, icon and colour. The tones are plain, accent, good, warn and bad."""
    usual_tone, usual_symbol = STATUSES.get(word, ("plain", "dot"))
    parts = tone or usual_tone, icon(symbol or usual_symbol), word[:1].upper() + word[1:]
    return format_html('<span class="badge {}">{}{}</span>', *parts)


@register.filter
def tone(status: str) -> str:
    """A status's colour. What has no status yet is still to come."""
    return STATUSES[status][0] if status else "accent"


@register.filter
def symbol(status: str) -> str:
    return STATUSES[status][1] if status else "clock"


@register.simple_tag
def when(moment: datetime, zone: str = "") -> SafeString:
    """An exact time, which the page's script words as "in 14 min"."""
    zone = zone or timezone.get_current_timezone_name()
    return format_html(
        '<time datetime="{0}" title="{1} ({2})" data-relative>{1}</time>',
        moment.isoformat(timespec="milliseconds"),
        wording.moment(moment, zone),
        zone,
    )


@register.simple_tag(takes_context=True)
def live(context: template.Context, name: str) -> SafeString:
    """The place for a live piece, or for a list of them."""
    return SafeString(context["live"].place(name))


@register.simple_block_tag
def fold(content: SafeString, title: str, note: str = "") -> SafeString:
    """Fields that stay out of sight until they are asked for, or until one of them is refused."""
    context = {"content": content, "title": title, "note": note, "open": 'class="errorlist' in content}
    return render_to_string("components/fold.html", context)


@register.inclusion_tag("components/navigation.html", takes_context=True)
def navigation(context: template.Context) -> dict[str, Any]:
    groups = {
        "main": [
            ("Overview", "overview", "home"),
            ("Chat", "chat", "chat"),
            *plugins.main_navigation,
            ("Runs", "runs", "list"),
        ],
        "others": [*plugins.navigation, ("Settings", "settings", "sliders")],
    }
    section = context["request"].path.split("/")[1]
    return {
        group: [
            (label, reverse(name), mark, reverse(name).split("/")[1] == section)
            for label, name, mark in entries
        ]
        for group, entries in groups.items()
    }


@register.simple_tag
def notice_controls(message: Message) -> SafeString:
    return SafeString("".join(controls(message) for controls in plugins.notice_controls))


@register.filter
def diff_lines(text: str) -> list[tuple[str, str]]:
    """What an approval shows. In a mail or a command, a leading "-" removes nothing."""
    kinds = {"+": "added", "-": "removed", "@": "hunk"} if text.startswith("@@ ") else {}
    return [(kinds.get(line[:1], "same"), line) for line in text.split("\n")]

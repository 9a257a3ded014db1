"""Snooze and Done, on a reminder's notice."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from assistant.models import Message, Run
from assistant.web.actions import action
from scheduler import snoozes, spans

SPANS = ("10 min", "1 hour", "1 day")


def controls(message: Message) -> str:
    run = message.run
    if not (run and run.kind == Run.Kind.REMINDER and run.status == Run.Status.SUCCEEDED):
        return ""
    context = {"run": run, "snooze": getattr(run, "snooze", None), "spans": SPANS}
    return render_to_string("scheduler/reminder_controls.html", context)


@action
def snooze(request: HttpRequest, pk: int) -> None:
    snoozes.snooze(get_object_or_404(Run, pk=pk), spans.parse(request.POST.get("span", "")))


@action
def done(request: HttpRequest, pk: int) -> None:
    snoozes.mark_done(get_object_or_404(Run, pk=pk))

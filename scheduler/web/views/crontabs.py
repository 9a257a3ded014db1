"""Previews a crontab, and imports it once the user has seen that."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from assistant import wording
from assistant.web.actions import explain
from scheduler import crontab_import

USER_FIELD = [("unknown", "See from the file"), ("false", "No"), ("true", "Yes, as in /etc/crontab")]


class CrontabForm(forms.Form):
    text = forms.CharField(
        label="Crontab",
        strip=False,  # or the lines would be numbered anew
        widget=forms.Textarea({"rows": 10, "spellcheck": "false", "wrap": "off"}),
        help_text="What “crontab -l” prints.",
    )
    system = forms.NullBooleanField(label="Each job names a user", widget=forms.Select(choices=USER_FIELD))
    zone = forms.CharField(
        label="Time zone", required=False, widget=forms.TextInput({"placeholder": "This machine's"})
    )


def page(request: HttpRequest) -> HttpResponse:
    return show(request, request.POST or None)


def show(request: HttpRequest, data: QueryDict | dict[str, str] | None) -> HttpResponse:
    form, report = CrontabForm(data), None
    confirmed = bool(data and "confirm" in data)
    if form.is_valid():
        try:
            report = crontab_import.load(**form.cleaned_data, preview=not confirmed)
        except ValidationError as error:
            form.add_error("zone" if hasattr(error, "error_dict") else "text", explain(error))
    if report and report.taken and confirmed:
        made = wording.counted(len(report.taken), "task")
        messages.info(request, f"Imported {made}. {crontab_import.NEXT_STEP}")
        return redirect("tasks")
    return render(request, "scheduler/crontab.html", {"form": form, "report": report})

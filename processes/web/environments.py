from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assistant.errors import Failed
from assistant.web import live
from assistant.web.actions import action
from assistant.web.forms import refusals_on
from assistant.web.live import Piece
from processes import environment_changes as changes
from processes import environments, sandbox
from processes.models import Environment

FOLDER_LISTS = ("folders", "read_only_folders")


class EnvironmentForm(forms.Form):
    name = forms.CharField(help_text="Commands choose an environment by name.")
    kind = forms.ChoiceField(choices=Environment.Kind.choices)
    root = forms.CharField(
        label="Root folder", required=False, help_text="An unpacked system image. It becomes / for commands."
    )
    folders = forms.CharField(
        label="Writable folders",
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "~/projects/site"}),
        help_text="One on each line. Each is seen inside at the same path.",
    )
    read_only_folders = forms.CharField(
        label="Read-only folders",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="A command can also read its own working directory.",
    )
    network = forms.BooleanField(
        label="Allow the network",
        required=False,
        help_text="All of the network, this machine included. A server needs it to be reached.",
    )

    def __init__(self, data: Any, environment: Environment) -> None:
        initial = {name: getattr(environment, name) for name in self.base_fields}
        super().__init__(data, initial=initial | {name: "\n".join(initial[name]) for name in FOLDER_LISTS})
        self.environment = environment

    def save(self) -> bool:
        if not self.is_valid():
            return False
        data = self.cleaned_data | {name: self.cleaned_data[name].splitlines() for name in FOLDER_LISTS}
        # The page hides the fields that the chosen kind does not use, but still sends them.
        blank = {name: getattr(Environment(), name) for name in changes.UNUSED[data["kind"]]}
        for name, value in (data | blank).items():
            setattr(self.environment, name, value)
        with refusals_on(self):
            changes.save(self.environment)
        return not self.errors


def _facts(environment: Environment) -> dict[str, Any]:
    return {
        "environment": environment,
        "problem": environments.problem(environment),
        "held": changes.held_by(environment),
    }


@live.page
def list_pieces() -> Iterator[Piece]:
    rows = [_facts(environment) for environment in Environment.objects.all()]
    yield Piece("environments", "processes/environment_rows.html", {"rows": rows})


def listing(request: HttpRequest) -> HttpResponse:
    return live.render(request, "processes/environments.html", list_pieces, {"no_sandbox": sandbox.problem()})


@live.page
def detail_pieces(pk: int) -> Iterator[Piece]:
    yield Piece(
        "environment", "processes/environment_facts.html", _facts(get_object_or_404(Environment, pk=pk))
    )


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    context = {"environment": get_object_or_404(Environment, pk=pk)}
    return live.render(request, "processes/environment.html", detail_pieces, context, pk=pk)


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    environment = get_object_or_404(Environment, pk=pk) if pk else Environment()
    form = EnvironmentForm(request.POST if request.method == "POST" else None, environment)
    if form.save():
        if changes.held_by(environment):
            messages.info(request, changes.AT_NEXT_START)
        return redirect(environment)
    return render(request, "processes/environment_form.html", {"form": form, "is_new": not pk})


@action
def enable(request: HttpRequest, pk: int) -> str:
    return changes.enable(get_object_or_404(Environment, pk=pk))


def close(request: HttpRequest, pk: int, deleting: bool) -> HttpResponse:
    """Lists what disabling or deleting would stop, and on a POST does it."""
    environment = get_object_or_404(Environment, pk=pk)
    if request.method == "POST":
        try:
            messages.success(request, (changes.delete if deleting else changes.disable)(environment))
            return redirect("environments" if deleting else environment)
        except Failed as error:
            messages.error(request, str(error))
    return render(request, "processes/environment_close.html", _facts(environment) | {"deleting": deleting})

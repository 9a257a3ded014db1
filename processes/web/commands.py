from collections.abc import Iterator
from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from assistant.web import live
from assistant.web.actions import action
from assistant.web.live import Piece
from processes import background, facts, ports
from processes.models import Command
from processes.web import output
from processes.web.command_form import CommandForm

TROUBLE_SHOWN_FOR = timedelta(days=1)


def _is_fresh_trouble(command: Command) -> bool:
    ended_at = command.launch.ended_at if command.launch else None
    return bool(command.is_troubled and ended_at and timezone.now() - ended_at < TROUBLE_SHOWN_FOR)


def panel() -> Iterator[Piece]:
    commands = background.observe_all()
    wrong = [each for each in commands if _is_fresh_trouble(each)]
    places = {"wrong": wrong, "running": [each for each in commands if each.is_active and each not in wrong]}
    for place, shown in places.items():
        if shown:
            yield Piece(f"commands-{place}", "processes/command_panel.html", {"commands": shown}, place)


@live.page
def list_pieces() -> Iterator[Piece]:
    commands = sorted(background.observe_all(), key=lambda command: not command.is_active)
    yield Piece("commands", "processes/command_rows.html", {"commands": commands})


def listing(request: HttpRequest) -> HttpResponse:
    return live.render(request, "processes/commands.html", list_pieces)


@live.page
def detail_pieces(pk: int) -> Iterator[Piece]:
    command = background.observe(get_object_or_404(Command, pk=pk))
    context = {
        "command": command,
        "facts": facts.gather(command),
        "earlier": command.launches.order_by("-pk")[1:],
    }
    for name in ("heading", "facts", "tree", "settings"):
        yield Piece(name, f"processes/command_{name}.html", context)
    if command.launch:
        yield from output.pieces(command.launch)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    context = {"command": get_object_or_404(Command, pk=pk)}
    return live.render(request, "processes/command.html", detail_pieces, context, pk=pk)


def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    command = get_object_or_404(Command, pk=pk) if pk else Command()
    form = CommandForm(request.POST if request.method == "POST" else None, command)
    if saved := form.save():
        return redirect(saved)
    return render(request, "processes/command_form.html", {"form": form, "pk": pk})


@action
def stop(request: HttpRequest, pk: int) -> None:
    background.stop(get_object_or_404(Command, pk=pk))


@action
def restart(request: HttpRequest, pk: int) -> None:
    background.restart(get_object_or_404(Command, pk=pk))


@action
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    background.remove(get_object_or_404(Command, pk=pk))
    return redirect("commands")


@live.page
def port_pieces() -> Iterator[Piece]:
    listeners = ports.listeners()
    yield Piece(
        "ports", "processes/port_rows.html", {"listeners": listeners, "caveat": ports.caveat(listeners)}
    )


def port_listing(request: HttpRequest) -> HttpResponse:
    return live.render(request, "processes/ports.html", port_pieces)

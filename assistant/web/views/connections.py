"""The settings page for the mail server and the MCP servers."""

import shlex

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from assistant import mail, mcp_servers
from assistant.models import MailServer, McpServer
from assistant.web import aside
from assistant.web.actions import action


def overview(request: HttpRequest) -> HttpResponse:
    context = {
        "mail": MailServer.objects.first(),
        "securities": MailServer.Security.choices,
        "servers": McpServer.objects.all(),
    }
    return render(request, "assistant/connections.html", context)


@sensitive_post_parameters()
@action
def save_mail(request: HttpRequest) -> HttpResponse:
    names = "host", "sender", "port", "security", "username", "password"
    mail.save(*(request.POST.get(name, "") for name in names))
    messages.success(request, "The mail server is saved.")
    return redirect("connections")


@action
def test_mail(request: HttpRequest) -> str:
    return mail.Mailer.load().test()


@action
def remove_mail(request: HttpRequest) -> str:
    mail.remove()
    return "The mail server is removed."


@action
def add_server(request: HttpRequest) -> HttpResponse:
    data, target = request.POST, request.POST.get("target", "").strip()
    url = target if target.lower().startswith(("http://", "https://")) else ""
    try:
        argv = [] if url else shlex.split(target)
    except ValueError as error:
        raise ValidationError(f"The command cannot be read: {error}.") from error
    variables = [line for line in data.get("variables", "").splitlines() if line.strip()]
    secrets = data.get("secrets", "").replace(",", " ").split()
    server = mcp_servers.add(data.get("name", ""), argv, url, variables, secrets, data.get("workdir", ""))
    return _checked(request, server)


@action
def check_server(request: HttpRequest, pk: int) -> HttpResponse:
    return _checked(request, get_object_or_404(McpServer, pk=pk))


def _checked(request: HttpRequest, server: McpServer) -> HttpResponse:
    if error := aside.check("mcp", server.name).get("error"):
        messages.error(request, error)
    return redirect("connections")


@action
def remove_server(request: HttpRequest, pk: int) -> str:
    mcp_servers.remove(server := get_object_or_404(McpServer, pk=pk))
    return f"{server} is removed."

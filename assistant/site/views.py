"""Signing in and out, the password, and the health check."""

import sys

from axes.utils import reset
from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST, require_safe
from django.views.defaults import server_error

from assistant.runtime import heartbeats, wakeups
from assistant.site import links, storage
from assistant.web import actions

BY_LINK = "by_link"


class SignInForm(AuthenticationForm):
    """There is one owner, so it asks for the password alone."""

    username = forms.CharField(initial=links.OWNER, disabled=True)
    password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True})
    )
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That is not the password."}


sign_in = LoginView.as_view(
    template_name="site/sign_in.html",
    form_class=SignInForm,
    redirect_authenticated_user=True,
    extra_context={"has_password": links.has_password},
)


@login_not_required
@require_GET
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    if not links.redeem(token):
        if request.user.is_authenticated:
            return redirect("overview")
        return render(request, "site/spent_link.html", status=403)
    owner = links.owner()
    auth.login(request, owner, backend="django.contrib.auth.backends.ModelBackend")
    request.session[BY_LINK] = True
    reset()  # A link is the way out of a lock-out.
    return redirect("overview" if owner.has_usable_password() else "password")


@login_not_required
def admin_sign_in(request: HttpRequest) -> HttpResponse:
    return redirect(f"{reverse('sign-in')}?{urlencode({'next': request.GET.get('next', '/admin/')})}")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    wakeups.after_commit(wakeups.PAGES)  # Other tabs close their sockets.
    return redirect("sign-in")


@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    owner = links.owner()
    first = not owner.has_usable_password()
    # Whoever can print a link has the data folder, which proves more than the old password would.
    form_class = SetPasswordForm if first or request.session.get(BY_LINK) else PasswordChangeForm
    form = form_class(owner, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    form.fields["new_password2"].label, form.fields["new_password2"].help_text = "The same again", ""
    if form.is_valid():
        request.user = form.save()
        auth.update_session_auth_hash(request, request.user)
        request.session.pop(BY_LINK, None)
        wakeups.after_commit(wakeups.PAGES)
        messages.success(request, "Your password is set.")
        return redirect("overview" if first else "settings")
    return render(request, "site/password.html", {"form": form, "first": first})


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "403.html", status=403)


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        missing = heartbeats.missing()
    except DatabaseError:
        return JsonResponse({"ok": False, "missing": ["the database"], "problem": _why()}, status=503)
    facts = {"ok": not missing, "missing": missing, "problem": storage.trouble(stalled=bool(missing))}
    return JsonResponse(facts, status=503 if missing else 200)


def fault(request: HttpRequest) -> HttpResponse:
    """Django's answer to any error, in a view or in middleware."""
    if not isinstance(sys.exception(), OperationalError | InterfaceError):
        return server_error(request)
    if "HX-Request" in request.headers:
        return actions.toast(f"That did not work. {_why()}", messages.ERROR)
    # Without the request, whose context would ask the database again.
    return HttpResponse(render_to_string("site/no_database.html", {"problem": _why()}), status=503)


def _why() -> str:
    """Not the error's own words, which name the server to someone who may not be signed in."""
    return storage.trouble(stalled=True) or "The database does not answer. The output of `serve` says why."

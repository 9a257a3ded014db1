"""Signing in and out, the password, and the health check."""

from axes.utils import reset
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST, require_safe

from assistant.runtime import heartbeats, wakeups
from assistant.site import links
from assistant.site.forms import SignInForm

BY_LINK = "by_link"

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
    wakeups.send(wakeups.PAGES)  # Other tabs close their sockets.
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
        wakeups.send(wakeups.PAGES)
        messages.success(request, "Your password is set.")
        return redirect("overview" if first else "settings")
    return render(request, "site/password.html", {"form": form, "first": first})


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "403.html", status=403)


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    missing = heartbeats.missing()
    return JsonResponse({"ok": not missing, "missing": missing}, status=503 if missing else 200)

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from assistant import profiles
from assistant.models import Profile
from assistant.web import aside
from assistant.web.actions import action
from assistant.web.forms import SERVERS, ProfileForm
from assistant.web.views.settings import JUST_SAVED


@sensitive_post_parameters()
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    profile = get_object_or_404(Profile, pk=pk) if pk else Profile()
    form = ProfileForm(request.POST if request.method == "POST" else None, profile)
    if form.save():
        request.session[JUST_SAVED] = profile.pk
        return redirect("settings")
    context = {"form": form, "is_new": not pk, "addresses": {name: url for name, (_, url) in SERVERS.items()}}
    return render(request, "assistant/profile.html", context)


@action
def test(request: HttpRequest, pk: int) -> HttpResponse:
    checkup = aside.check("profile", get_object_or_404(Profile, pk=pk).name)
    return render(request, "assistant/profile_test.html", {"checkup": checkup})


@action
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    profiles.make_default(get_object_or_404(Profile, pk=pk))
    return redirect("settings")


@action
def remove(request: HttpRequest, pk: int) -> str:
    profile = get_object_or_404(Profile, pk=pk)
    profiles.remove(profile)
    return f"“{profile}” is removed."

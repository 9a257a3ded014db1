import json
import subprocess
import sys
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from assistant import profiles, vault
from assistant.models import Profile
from assistant.web.actions import action
from assistant.web.forms import SERVERS, ProfileForm
from assistant.web.views.settings import JUST_SAVED

# The command's own limits, and time to load the model libraries.
TEST_SECONDS = 100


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
    checkup = _check(get_object_or_404(Profile, pk=pk))
    return render(request, "assistant/profile_test.html", {"checkup": checkup})


def _check(profile: Profile) -> Any:
    """In a process of its own, so that this one never carries the model libraries."""
    command = [sys.executable, "-m", "assistant", "profile", "check", "--json", "--", profile.name]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TEST_SECONDS
        )
        return json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return {"error": f"The test gave no result in {TEST_SECONDS} seconds."}
    except json.JSONDecodeError:
        return {"error": vault.redact(done.stderr.strip())[-500:] or "The test ended without a result."}


@action
def make_default(request: HttpRequest, pk: int) -> HttpResponse:
    profiles.make_default(get_object_or_404(Profile, pk=pk))
    return redirect("settings")


@action
def remove(request: HttpRequest, pk: int) -> str:
    profile = get_object_or_404(Profile, pk=pk)
    profiles.remove(profile)
    return f"“{profile}” is removed."

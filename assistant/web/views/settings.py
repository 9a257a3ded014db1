from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assistant import pauses, vault
from assistant.models import Profile, Secret
from assistant.web.actions import action

# In the session and not the address, so that a reload does not pay for another model call.
JUST_SAVED = "profile_just_saved"


def settings(request: HttpRequest) -> HttpResponse:
    context = {
        "profiles": Profile.objects.all(),
        "secrets": Secret.objects.named().defer("sealed").order_by("name"),
        "just_saved": request.session.pop(JUST_SAVED, None),
    }
    return render(request, "assistant/settings.html", context)


@action
def save_secret(request: HttpRequest) -> HttpResponse:
    secret = pauses.provide_secret(request.POST.get("name", ""), request.POST.get("value", ""))
    messages.success(request, f"{secret} is stored.")
    return redirect("settings")


@action
def remove_secret(request: HttpRequest, pk: int) -> str:
    secret = get_object_or_404(Secret.objects.named(), pk=pk)
    vault.remove(secret)
    return f"{secret} is removed."

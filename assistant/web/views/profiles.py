from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from assistant import profiles
from assistant.models import Profile
from assistant.web import aside
from assistant.web.actions import action
from assistant.web.forms import refusals_on
from assistant.web.views.settings import JUST_SAVED

# What the form offers: label and usual address.
SERVERS = {
    **{name: (Profile.Provider(name).label, url) for name, url in Profile.OFFICIAL_URLS.items()},
    **profiles.PRESETS,
    Profile.Provider.COMPATIBLE.value: ("Another OpenAI-compatible server", ""),
}


class ProfileForm(forms.Form):
    provider = forms.ChoiceField(choices=[(name, label) for name, (label, _) in SERVERS.items()])
    base_url = forms.CharField(
        label="Server address", required=False, help_text="Leave it empty for the provider's usual address."
    )
    model = forms.CharField(help_text="As the server names it. The test after saving lists what it offers.")
    key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, never shown again, and sent only to this server. Local ones need none.",
    )
    name = forms.CharField(
        required=False, help_text="Tasks choose a profile by name. Leave it empty to use the provider's."
    )

    def __init__(self, data: Any, profile: Profile) -> None:
        initial = {name: getattr(profile, name) for name in ("base_url", "model", "name")}
        presets = {url: name for name, (_, url) in profiles.PRESETS.items()}
        if profile.provider == Profile.Provider.COMPATIBLE and profile.base_url in presets:
            initial |= {"provider": presets[profile.base_url], "base_url": ""}
        super().__init__(data, initial={"provider": profile.provider, **initial})
        self.profile = profile
        if profile.key_id:
            self.fields["key"].widget.attrs["placeholder"] = "Leave it empty to keep the stored key"

    def save(self) -> bool:
        if not self.is_valid():
            return False
        data, profile = self.cleaned_data, self.profile
        profile.name = data["name"] or profile.name or data["provider"]
        profile.provider, profile.base_url, profile.model = data["provider"], data["base_url"], data["model"]
        with refusals_on(self):
            profiles.save(profile, data["key"])
        return not self.errors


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

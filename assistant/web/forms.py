from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from assistant import profiles
from assistant.errors import Failed
from assistant.models import Profile

# What the form offers: label and usual address.
SERVERS = {
    **{name: (Profile.Provider(name).label, url) for name, url in Profile.OFFICIAL_URLS.items()},
    **profiles.PRESETS,
    Profile.Provider.COMPATIBLE.value: ("Another OpenAI-compatible server", ""),
}


class ProfileForm(forms.Form):
    """Only gathers the values. `profiles.save` judges them."""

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
        try:
            profiles.save(profile, data["key"])
        except ValidationError as error:
            self.add_error(None, error)
        except Failed as error:
            self.add_error(None, str(error))
        return not self.errors

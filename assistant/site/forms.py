from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from assistant.site import links


class SignInForm(AuthenticationForm):
    """There is one owner, so it asks for the password alone."""

    username = forms.CharField(initial=links.OWNER, disabled=True)
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That is not the password."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password"].widget.attrs["autofocus"] = True

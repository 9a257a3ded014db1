from django import forms

from assistant.runtime import machines


def offer(form: forms.Form) -> None:
    """Let a form choose among the machines that work, if there are any. `machines.choose` judges it."""
    if names := list(machines.workers().values_list("name", flat=True)):
        form.fields["machine"] = forms.CharField(
            required=False,
            widget=forms.Select(choices=[("", "Automatic"), *((name, name) for name in names)]),
            help_text="Folders and commands are that machine's. Work that needs neither can run on any.",
        )

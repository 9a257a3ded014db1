"""What the forms share. A form only gathers values, and the action that it calls judges them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.core.exceptions import ValidationError

from assistant.errors import Failed
from assistant.runtime import machines


@contextmanager
def refusals_on(form: forms.Form) -> Iterator[None]:
    """Show an action's refusal on the form, beside its field if the form has that one."""
    try:
        yield
    except ValidationError as error:
        for name, errors in error.update_error_dict({}).items():
            form.add_error(name if name in form.fields else None, ValidationError(errors))
    except Failed as error:
        form.add_error(None, str(error))


def offer_machines(form: forms.Form) -> None:
    """Let a form choose among the machines that work, if there are any. `machines.choose` judges it."""
    if names := list(machines.workers().values_list("name", flat=True)):
        form.fields["machine"] = forms.CharField(
            required=False,
            widget=forms.Select(choices=[("", "Automatic"), *((name, name) for name in names)]),
            help_text="Folders and commands are that machine's. Work that needs neither can run on any.",
        )

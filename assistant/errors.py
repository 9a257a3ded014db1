"""Actions raise Django's ValidationError for bad input, and Failed for the rest."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError


class Failed(Exception):
    """The input was good, but the action could not be done. The message is for the user."""


class Unconfirmed(Failed):
    """A side effect was begun, and nothing says whether it happened."""


def sentences(error: ValidationError) -> str:
    """The error as text, each part after the field that it is about."""
    fields = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
    return " ".join(
        text if field == NON_FIELD_ERRORS else f"{field.replace('_', ' ').capitalize()}: {text}"
        for field, texts in fields.items()
        for text in texts
    )

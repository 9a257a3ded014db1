"""Actions raise Django's ValidationError for bad input, and Failed for the rest."""


class Failed(Exception):
    """The input was good, but the action could not be done. The message is for the user."""

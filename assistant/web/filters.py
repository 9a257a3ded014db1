"""What the lists share: a form of filters that lives in the address, and its search box."""

import re
from typing import Any

from django import forms
from django.db.models import Q
from django.http import QueryDict

LONGEST_ID = 18  # digits, which a database's integers hold
LARGEST_ID = 10**LONGEST_ID


class Filters(forms.Form):
    """A value that is refused is shown as an error, and narrows nothing."""

    q = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.TextInput({"type": "search", "placeholder": "Search", "aria-label": "Search"}),
    )

    def __init__(self, query: str) -> None:
        super().__init__(QueryDict(query))
        self.full_clean()
        self.asked = {name: value for name, value in self.cleaned_data.items() if value}

    def matching(self, *fields: str) -> Q:
        """Every word that was searched for, each in any of these fields."""
        every = Q()
        for word in self.asked.get("q", "").split():
            # SQLite's LIKE ignores case only in ASCII.
            lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
            every &= Q(*((f"{name}__{lookup}", value) for name in fields), _connector=Q.OR)
        return every

    def link(self, **changes: Any) -> str:
        """The query string of the same list with these changes. None removes a filter."""
        query = QueryDict(mutable=True)
        query.update({name: str(value) for name, value in (self.asked | changes).items() if value})
        return f"?{query.urlencode()}"


def menu(label: str, choices: Any) -> forms.ChoiceField:
    widget = forms.Select({"aria-label": label})
    return forms.ChoiceField(label=label, required=False, choices=choices, widget=widget)

"""The filters that the task list and the calendar share."""

from django import forms
from django.db.models import QuerySet

from assistant.web.filters import Filters, menu
from scheduler.models import Task
from scheduler.web import outcomes


class TaskFilters(Filters):
    state = menu("State", [("", "Any state"), *outcomes.STATE_NAMES])
    action = menu("Kind", [("", "Any kind"), *Task.Action.choices])
    order = menu("Order", [("", "Newest first"), ("next", "Next run first"), ("title", "By title")])
    page = forms.IntegerField(required=False, min_value=1, max_value=10**6)
    span = forms.ChoiceField(required=False, choices=[("week", "Week"), ("month", "Month")])
    day = forms.DateField(required=False, widget=forms.HiddenInput)

    def clean_day(self) -> object:
        day = self.cleaned_data["day"]
        if day and not 2000 <= day.year <= 2200:
            raise forms.ValidationError("Choose a year from 2000 to 2200.")
        return day

    def tasks(self) -> QuerySet[Task]:
        tasks = Task.objects.filter(self.matching("title", "text"))
        if state := self.asked.get("state"):
            tasks = tasks.filter(outcomes.STATES[state])
        if action := self.asked.get("action"):
            tasks = tasks.filter(action=action)
        return tasks

    @property
    def narrowed(self) -> bool:
        return bool(self.asked.keys() & {"q", "state", "action"})

    @property
    def tabs(self) -> dict[str, str]:
        """The query string of each view of these same tasks."""
        return {
            "list": self.link(span=None, day=None, page=None),
            "week": self.link(span="week", page=None, order=None),
            "month": self.link(span="month", page=None, order=None),
        }

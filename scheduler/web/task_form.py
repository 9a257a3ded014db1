"""The form that makes or edits a task. It only gathers the values: `tasks.save` judges them."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils import timezone
from django.utils.text import Truncator

from assistant import zones
from assistant.agent import grants
from assistant.chat import conversations
from assistant.errors import Failed
from assistant.models import Conversation, Destination, McpServer, Profile, Secret
from assistant.web.forms import offer_machines
from processes.models import Environment
from scheduler import entries, spans, tasks
from scheduler.models import Task
from scheduler.rules import Rule, aliases
from scheduler.web.starters import Starter
from scheduler.web.when import Preview, When

STORED = ("action", "text", *entries.FIELDS)
ASSISTANT_ONLY = (
    *entries.ASSISTANT_ONLY,
    "sites",
    "notify",
    "pause_expiry",
    "max_steps",
    "max_time",
    "max_tokens",
    "daily_tokens",
    "daily_cost",
)
# These are hidden for an action, so an error in one could not be mended.
HIDDEN: dict[str, tuple[str, ...]] = {
    Task.Action.REMIND: (*ASSISTANT_ONLY, "env"),
    Task.Action.ASSISTANT: ("env",),
    Task.Action.COMMAND: ("sites", "pause_expiry", "max_steps", "max_tokens", "daily_tokens", "daily_cost"),
}
TITLE_FROM_TEXT = 60


class SpanField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return spans.spell(value) if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta | None:
        text = super().clean(value)
        return spans.parse(text) if text else None


def _hint(text: str) -> forms.TextInput:
    return forms.TextInput({"placeholder": text})


def _code(example: str, rows: int = 2) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "placeholder": example, "spellcheck": "false"})


class TaskForm(forms.Form):
    action = forms.ChoiceField(choices=Task.Action.choices)
    text = forms.CharField(
        widget=forms.Textarea({"rows": 3}), error_messages={"required": "Say what this task is to do."}
    )
    title = forms.CharField(required=False, widget=_hint("Optional: taken from the text above"))
    shared_context = forms.BooleanField(required=False)

    profile = forms.CharField(required=False, widget=forms.Select)
    model = forms.CharField(required=False, widget=_hint("The profile's own"))
    workdir = forms.CharField(
        label="Working directory",
        required=False,
        widget=_hint("Optional"),
        help_text=(
            "The whole path of a folder on its machine, all of which the task may read. "
            "With none, the assistant gets a private one and a command starts in your home."
        ),
    )
    allow = forms.MultipleChoiceField(
        label="What it may do without asking", required=False, widget=forms.CheckboxSelectMultiple
    )
    sites = forms.CharField(
        label="Sites it may reach without asking",
        required=False,
        widget=_hint("example.org, nas.local:8080"),
        help_text="A local or private address is refused unless it is named here.",
    )
    held = forms.Field(required=False, widget=forms.MultipleHiddenInput)  # its grants when the form opened
    notify = forms.ChoiceField(
        label="Notify me",
        choices=Task.Notify.choices,
        help_text="Unless it is always, the assistant gives a verdict. A run that gives none is delivered. "
        "A command has something to report if it prints something.",
    )
    audience = forms.ModelMultipleChoiceField(
        Conversation.objects.none(),
        label="Conversations to notify",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, notices go to the main conversation.",
    )
    deliver = forms.ModelMultipleChoiceField(
        Destination.objects.all(),
        label="Destinations",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none chosen, the default destinations get what the main conversation is told.",
    )
    follows_machine_zone = forms.BooleanField(
        label="Follow this machine's time zone when it changes", required=False
    )
    skip_if_late = SpanField(
        label="Skip a missed time if later than",
        required=False,
        widget=_hint("Never skip: run once, late"),
        help_text="For a time missed while the machine was asleep or off. Such as “2 hours”.",
    )
    needs_network = forms.BooleanField(label="Wait for the network", required=False)
    needs_power = forms.BooleanField(label="Wait for mains power", required=False)
    pause_expiry = SpanField(
        label="A pause expires after",
        required=False,
        widget=_hint("3 days"),
        help_text="Left empty, the next due time also ends it, once 20 hours have passed.",
    )
    max_steps = forms.IntegerField(label="Most steps in a run")
    max_time = SpanField(label="Most time for a run", help_text="Waiting and sleep do not count.")
    max_tokens = forms.IntegerField(label="Most tokens in a run")
    daily_tokens = forms.IntegerField(label="Most tokens in a day")
    daily_cost = forms.DecimalField(label="Most US dollars in a day", help_text="Where a price is known.")
    environment = forms.CharField(required=False, widget=forms.Select)
    env = forms.CharField(
        label="Variables",
        required=False,
        widget=_code("KEY=value", rows=4),
        help_text="One on each line. They are stored as plain text, so grant a secret for a token.",
    )
    expect_file = forms.CharField(label="A file is written", required=False, widget=_hint("report.md"))
    expect_url = forms.CharField(
        label="An address answers", required=False, widget=_hint("https://example.com")
    )
    check_command = forms.CharField(label="A command exits 0", required=False, widget=_code("make test"))
    gate = forms.CharField(
        label="Gate command",
        required=False,
        widget=_code("test -s inbox.txt"),
        help_text="It runs first. Exit status 0 goes on, a silent 1 skips the run, and all else fails it.",
    )

    def __init__(self, data: QueryDict | None, task: Task, zone: str, like: Task | None = None) -> None:
        """A new task may start out `like` a stored one."""
        source, now = like or task, timezone.now()
        held = sorted(grants.held_by(source.scope)) if source.pk else []
        initial = {name: getattr(source, name) for name in STORED} | {"allow": held}
        self.env, initial["env"] = source.env, "\n".join(source.variables)
        if source.pk:
            initial["audience"] = list(source.scope.audience.all())
            initial["deliver"] = list(source.scope.destinations.all())
        if like:
            initial["title"] = f"{like.title[:190]} (copy)"
        else:
            initial["held"] = held
        super().__init__(data, initial=initial)
        self.task = task
        first = Preview(zone)
        if source.pk:
            first = Preview(source.zone, source.rule, read_at=now if like else None)
        self.when = When(data, first, now)
        self.profiles = list(Profile.objects.values_list("name", flat=True))
        self._offer(held)
        offer_machines(self)

    def _offer(self, held: list[str]) -> None:
        fields: dict[str, Any] = self.fields
        names = dict.fromkeys(filter(None, [*self.profiles, self.initial["profile"]]))
        fields["profile"].widget.choices = [("", "The default"), *((name, name) for name in names)]
        places = filter(
            None, [*Environment.objects.values_list("name", flat=True), self.initial["environment"]]
        )
        named = [(name, name) for name in dict.fromkeys(places)]
        fields["environment"].widget.choices = [("", "The host, with no sandbox"), *named]
        Conversation.objects.main()
        fields["audience"].queryset = conversations.listed()
        offered = [word for word, kind in grants.KINDS.items() if kind.alone]
        offered += [f"secret:{secret.name}" for secret in Secret.objects.named().order_by("name")]
        offered += [
            f"mcp:{name}" for name in McpServer.objects.order_by("name").values_list("name", flat=True)
        ]
        fields["allow"].choices = [(name, grants.describe(name)) for name in dict.fromkeys(offered + held)]

    def start_from(self, starter: Starter) -> None:
        self.initial.update(starter.values)
        self.when.type(starter.when)

    def clean_sites(self) -> set[str]:
        return {grants.clean(f"web:{host}") for host in self.cleaned_data["sites"].replace(",", " ").split()}

    def clean_env(self) -> object:
        lines = self.cleaned_data["env"].splitlines()
        # Left alone, a value keeps the spaces that a crontab's quotes gave it.
        untouched = lines == self.initial["env"].strip().splitlines()
        return self.env if untouched else entries.FIELDS["env"](lines)

    def clean(self) -> None:
        for name in HIDDEN.get(self.cleaned_data.get("action", ""), ()):
            self.errors.pop(name, None)

    def save(self) -> bool:
        if not self.is_valid() or self.when.problem:
            return False
        data, task = self.cleaned_data, self.task
        for name in data.keys() & STORED:
            setattr(task, name, data[name])
        task.title = task.title or Truncator(task.text.splitlines()[0]).chars(TITLE_FROM_TEXT)
        try:
            tasks.save(
                task,
                self._rule(),
                allow=self._grants(),
                audience=data["audience"],
                deliver=data["deliver"],
                read_at=self.when.read_at,
            )
        except ValidationError as error:
            for name, texts in error.message_dict.items():
                if name == "when":
                    self.when.problem = " ".join(texts)
                else:
                    self.add_error(name if name in self.fields else None, " ".join(texts))
        except Failed as error:
            self.add_error(None, str(error))
        return not (self.errors or self.when.problem)

    def _rule(self) -> Rule | None:
        rule, machine = self.when.rule, zones.machine()
        # The browser and the machine may have different names for one zone.
        if rule and self.task.follows_machine_zone and rule.zone in aliases.keys_of(machine) - {machine}:
            return Rule.from_json(rule.to_json() | {"zone": machine})
        return self.when.changed_rule

    def _grants(self) -> set[str]:
        """Only what was ticked or unticked changes, so a grant given or revoked meanwhile stays so."""
        if self.task.is_reminder:
            return set()
        chosen, shown = set(self.cleaned_data["allow"]), set(self.cleaned_data["held"] or ())
        now = grants.held_by(self.task.scope) if self.task.pk else set()
        return (now - (shown - chosen)) | (chosen - shown) | set(self.cleaned_data["sites"])

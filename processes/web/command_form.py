from typing import Any

from django import forms

from assistant.models import Secret
from assistant.web.forms import offer_machines, refusals_on
from processes import background, definitions, environments
from processes.models import Command, Environment


class CommandForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"placeholder": "docs-preview"}))
    command = forms.CharField(
        widget=forms.Textarea({"rows": 2, "class": "code", "placeholder": "python -m http.server 8000"}),
        help_text="Run by /bin/sh, with the PATH that Nightdesk was started with.",
    )
    workdir = forms.CharField(
        label="Working directory", required=False, widget=forms.TextInput({"placeholder": "~"})
    )
    port = forms.IntegerField(required=False, help_text="Optional. Checked before a start and after a stop.")
    health_url = forms.CharField(
        label="Health URL", required=False, help_text="Optional. An address, or a path such as /health."
    )
    environment = forms.ModelChoiceField(Environment.objects.all(), required=False, empty_label="The host")
    env = forms.CharField(
        label="Variables",
        required=False,
        widget=forms.Textarea({"rows": 2, "class": "code"}),
        help_text="One KEY=VALUE on each line. They are stored as typed, so use secrets for keys.",
    )
    secrets = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    health_command = forms.CharField(
        required=False, help_text="In place of a health URL. It exits with 0 while the service is healthy."
    )
    max_restarts = forms.IntegerField(
        label="Restarts after a failure", required=False, help_text="In a row, with growing waits."
    )
    grace = forms.FloatField(label="Seconds to stop", required=False, help_text="Then it is killed.")
    output_cap = forms.FloatField(label="Output kept, in MB", required=False, help_text="The newest is kept.")
    autostart = forms.BooleanField(label="Start it whenever Nightdesk starts", required=False)

    def __init__(self, data: Any, command: Command) -> None:
        usual = environments.base_env().items()
        initial = {name: getattr(command, name) for name in self.base_fields if name != "command"} | {
            "command": command.line if command.pk else "",
            "env": "\n".join(f"{k}={v}" for k, v in command.env.items() if (k, v) not in usual),
            "grace": f"{command.grace:g}",
            "output_cap": f"{command.output_cap / 1e6:g}",
        }
        super().__init__(data, initial=initial)
        self.instance = command
        offer_machines(self)
        self.initial["machine"] = command.machine if command.pk else ""
        names = Secret.objects.named().order_by("name").values_list("name", flat=True)
        self.fields["secrets"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        if command.has_own_sandbox:
            self.fields["environment"].empty_label = "The sandbox of its run"  # type: ignore[attr-defined]

    def save(self) -> Command | None:
        """Start a new command, or change one that exists."""
        if not self.is_valid():
            return None
        with refusals_on(self):
            values = self._values()
            if not self.instance.pk:
                return background.start(**values, started_by="You, on the Commands page")
            background.edit(self.instance, **values)
        return None if self.errors else self.instance

    def _values(self) -> dict[str, Any]:
        values = {name: value for name, value in self.cleaned_data.items() if value is not None}
        line, old = values.pop("command"), self.instance
        if "output_cap" in values:
            values["output_cap"] = definitions.megabytes(values["output_cap"])
        return values | {
            "argv": old.argv if old.pk and line == old.line else definitions.shell(line),
            "env": definitions.variables(filter(str.strip, values["env"].splitlines())),
            "port": values.get("port"),
            "max_restarts": values.get("max_restarts", 0),
            "environment": values.get("environment") or (old.place() if old.has_own_sandbox else None),
        }

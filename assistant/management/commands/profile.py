from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError

from assistant import profiles
from assistant.errors import Failed
from assistant.management import base
from assistant.models import Profile


def describe(profile: Profile) -> dict[str, Any]:
    return {
        "name": profile.name,
        "provider": profile.provider,
        "model": profile.model,
        "base_url": profile.url,
        "has_key": profile.key_id is not None,
        "default": profile.is_default,
        "problem": profile.problem,
    }


class Command(base.Command):
    help = "Manage model profiles: a server, a model and its key."
    example = "nightdesk profile add local --provider ollama --model qwen3"
    sample = "local"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = self.subcommand(self.do_add, self.example)
        edit = self.subcommand(self.do_edit, "nightdesk profile edit work --key-stdin < key.txt")
        providers = ", ".join([*Profile.Provider.values, *profiles.PRESETS])
        for each in (add, edit):
            each.add_argument("name")
            each.add_argument("--provider", required=each is add, help=providers)
            each.add_argument("--model", required=each is add)
            each.add_argument("--base-url", metavar="URL", help="the server's address, if not the usual one")
            each.add_argument("--key-stdin", action="store_true", help="read the API key from standard input")
        self.subcommand(self.do_list)
        self.subcommand(self.do_check).add_argument("name", nargs="?", default="", help="else the default")
        self.subcommand(self.do_default).add_argument("name")
        self.subcommand(self.do_remove).add_argument("name")

    def do_add(self, name: str, key_stdin: bool, **fields: str | None) -> None:
        """Add a profile. The first is the default."""
        self._save(Profile(name=name), key_stdin, fields)

    def do_edit(self, name: str, key_stdin: bool, **fields: str | None) -> None:
        """Change a profile's provider, model, address or key."""
        self._save(_named(name), key_stdin, fields)

    def do_list(self) -> None:
        """List the profiles. Keys are never shown."""
        self.emit([describe(profile) for profile in Profile.objects.all()])

    def do_check(self, name: str) -> None:
        """Make a real call, and list the server's models."""
        profile = _named(name)
        from assistant.agent import checkup  # It loads the model libraries.

        result = checkup.check(profile)
        self.emit(asdict(result), columns=["name", "ok", "reply", "seconds", "models"])
        if not result.ok:
            raise Failed(result.error)

    def do_default(self, name: str) -> None:
        """Use this profile wherever none is named."""
        profiles.make_default(profile := _named(name))
        self.emit(describe(profile), f"{profile.name} is now the default profile.")

    def do_remove(self, name: str) -> None:
        """Remove a profile and its key."""
        if not name.strip():  # A blank name would mean the default.
            raise ValidationError("Name the profile to remove.")
        profiles.remove(profile := _named(name))
        self.emit({"name": profile.name}, f"Removed the profile {profile.name}.")

    def _save(self, profile: Profile, key_stdin: bool, fields: dict[str, str | None]) -> None:
        for field, value in fields.items():
            if value is not None:
                setattr(profile, field, value)
        key = base.read_secret("API key: ") if key_stdin else ""
        if key_stdin and not key.strip():
            raise ValidationError("--key-stdin was given, but standard input held no key.")
        profiles.save(profile, key)
        self.emit(describe(profile))


def _named(name: str) -> Profile:
    try:
        return profiles.named(name)
    except Failed as error:
        raise ValidationError(str(error)) from error

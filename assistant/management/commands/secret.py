from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError

from assistant import pauses, vault
from assistant.management import base
from assistant.models import Secret


def describe(secret: Secret) -> dict[str, Any]:
    return {"name": secret.name, "updated_at": secret.updated_at}


class Command(base.Command):
    help = "Manage named secrets. A value is encrypted, and never shown again."
    example = "nightdesk secret set BLOG_TOKEN < token.txt"
    sample = "BLOG_TOKEN"

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.subcommand(self.do_set, self.example).add_argument("name")
        self.subcommand(self.do_list)
        self.subcommand(self.do_remove).add_argument("name")

    def do_set(self, name: str) -> None:
        """Store the value on standard input. Runs that were waiting for it go on."""
        name = vault.clean_name(name)
        secret = pauses.provide_secret(name, base.read_secret(f"Value of {name}: "))
        self.emit(describe(secret), f"Stored the secret {secret.name}.")

    def do_list(self) -> None:
        """List the names."""
        self.emit([describe(secret) for secret in Secret.objects.named().order_by("name")])

    def do_remove(self, name: str) -> None:
        """Remove a secret."""
        secret = vault.find(name)
        if not secret:
            raise ValidationError(f"There is no secret named “{name}”.")
        vault.remove(secret)
        self.emit({"name": secret.name}, f"Removed the secret {secret.name}.")

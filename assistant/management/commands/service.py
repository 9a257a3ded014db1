import re
import shlex
import sys
from argparse import ArgumentParser

from django.core.exceptions import ValidationError

from assistant.management import base
from assistant.management.commands import serve
from assistant.site import address
from assistant.upkeep import units


class Command(base.Command):
    help = "Print a systemd user unit or a launchd plist that keeps `serve` running with these options."
    example = "nightdesk service > ~/.config/systemd/user/nightdesk.service"
    migrates = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        usual = "launchd" if sys.platform == "darwin" else "systemd"
        parser.add_argument("--format", choices=units.KINDS, default=usual, help="default: %(default)s")
        parser.add_argument("--host", default=address.DEFAULT_HOST, help="default: %(default)s")
        parser.add_argument("--port", type=int, default=address.DEFAULT_PORT, help="default: %(default)s")
        parser.add_argument("--role", choices=serve.ROLES, default="all", help="as for serve")

    def handle(self, format: str, host: str, port: int, role: str) -> None:
        if not 0 < port <= 65535:
            raise ValidationError(f"A service needs a fixed port from 1 to 65535, not {port}.")
        if not re.fullmatch(r"[\w.:%\[\]][\w.:%\[\]-]*", host.strip()):
            raise ValidationError(f"“{host}” is not an address or a host name.")
        options = ["--host", host.strip(), "--port", str(port), "--role", role]
        kind, variables = units.KINDS[format], units.variables()
        text = kind.render(units.command_line(options), variables)
        again = shlex.join(["nightdesk", "service", "--format", format, *options])
        steps = [f"mkdir -p {kind.folder}", f"(umask 077; {again} > {kind.path})", *kind.steps]
        self.emit({"format": format, "path": kind.path, "text": text, "steps": steps}, text)
        if not self.json:
            self.note("To install it:\n" + "\n".join(f"  {step}" for step in steps))
        if private := [name for name in variables if units.is_private(name)]:
            self.note(f"It holds {' and '.join(private)}, so let nobody else read it.")

"""What `nightdesk --help` prints: Nightdesk's own commands, without Django's."""

from importlib.metadata import version

from django.core.management import get_commands, load_command_class

from assistant.management import base, terminal


def commands() -> dict[str, base.Command]:
    # Django's own are slow to import, and none of them can be one.
    names = {name: app for name, app in sorted(get_commands().items()) if not app.startswith("django")}
    loaded = {name: load_command_class(app, name) for name, app in names.items()}
    return {name: command for name, command in loaded.items() if isinstance(command, base.Command)}


def text() -> str:
    rows = ((f"  {name}", command.help.splitlines()[0]) for name, command in commands().items())
    return (
        f"Nightdesk {version('nightdesk')}\n\nusage: nightdesk COMMAND [--help] [--json]\n\n"
        f"commands:\n{terminal.paragraphs(rows)}\n\nexample:\n  nightdesk serve"
    )

import atexit
import gc
import os
import sys
from importlib import import_module


def main() -> None:
    name, *rest = sys.argv[1:] or ["help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("version", "--version"):
        print(import_module("importlib.metadata").version("nightdesk"))
        return

    # Not setdefault: a shell may still name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "assistant.site.settings"
    # Imports make many objects and little garbage. Searching them, also at exit, takes a fifth of a command.
    gc.disable()
    import django
    from django.core.management import ManagementUtility, get_commands

    django.setup()
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    atexit.register(gc.freeze)

    if name in ("help", "--help", "-h"):
        print(import_module("assistant.management.overview").text())
    elif name in get_commands():
        ManagementUtility().fetch_command(name).run_from_argv([sys.argv[0], name, *rest])
    else:
        print(f"There is no command {name!r}. See `nightdesk --help`.", file=sys.stderr)
        raise SystemExit(2)


if __name__ == "__main__":
    main()

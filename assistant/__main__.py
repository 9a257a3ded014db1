import atexit
import gc
import os
import sys
from importlib import import_module

import django
from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: a shell may still name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "assistant.site.settings"
    # Imports make many objects and little garbage. Searching them, also at exit, takes a fifth of a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        django.setup()
        print(import_module("assistant.management.overview").text())
    elif sys.argv[1:] in (["version"], ["--version"]):
        print(import_module("importlib.metadata").version("nightdesk"))
    else:
        execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()

import atexit
import gc
import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: a shell may still name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "assistant.site.settings"
    # Imports make many objects and little garbage. Searching them, also at exit, takes a fifth of a command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()

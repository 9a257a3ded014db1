import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: a shell may still name the settings of the user's own Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "assistant.site.settings"
    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()

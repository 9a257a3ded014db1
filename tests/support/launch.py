"""`manage.py` with some settings changed: `python -m tests.support.launch JSON COMMAND...`.

The setting TRAP names a function to call first, which can plant a fault at an exact moment.
"""

import json
import os
import sys

import django
from django.utils.module_loading import import_string

from assistant.__main__ import main
from assistant.site import settings

if __name__ == "__main__":
    vars(settings).update(changes := json.loads(sys.argv.pop(1)))
    if "TRAP" in changes:
        os.environ["DJANGO_SETTINGS_MODULE"] = settings.__name__
        django.setup()
        import_string(changes["TRAP"])()
    main()

"""`manage.py` with some settings changed: `python -m tests.support.launch JSON COMMAND...`."""

import json
import sys

from assistant.__main__ import main
from assistant.site import settings

if __name__ == "__main__":
    vars(settings).update(json.loads(sys.argv.pop(1)))
    main()

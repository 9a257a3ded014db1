"""The real settings on a throwaway data folder, so that no test or check can touch the user's own."""

import atexit
import os
import shutil
import tempfile

os.environ["NIGHTDESK_HOME"] = tempfile.mkdtemp(prefix="nightdesk-tests-")
atexit.register(shutil.rmtree, os.environ["NIGHTDESK_HOME"], ignore_errors=True)
# `python -m tests.support.postgres` sets this to a server of its own.
os.environ["DATABASE_URL"] = os.environ.get("NIGHTDESK_TEST_POSTGRES", "")
for name in ("NIGHTDESK_PUBLIC_URL", "NIGHTDESK_KEY", "NIGHTDESK_MACHINE"):
    os.environ.pop(name, None)

from assistant.site.settings import *  # noqa: E402, F403
from assistant.site.settings import DATA_DIR, DATABASES, SHARED_DATABASE  # noqa: E402

if not SHARED_DATABASE:
    # A file, because the runner's database thread has a connection of its own.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"

ASSISTANT_IDLE_SECONDS = 0.0
MODEL_RETRY_SECONDS = (0.01, 0.01, 0.01, 0.01)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

"""Runs a check in a process of its own, so that the web server never carries the libraries it needs."""

import json
import subprocess
import sys
from typing import Any

from assistant import vault

# The commands' own limits, and time to load the libraries.
PATIENCE_SECONDS = 130


def check(command: str, name: str) -> Any:
    """The JSON of `nightdesk COMMAND check NAME`, or an object with an `error`."""
    argv = [sys.executable, "-m", "assistant", command, "check", "--json", "--", name]
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )
        return json.loads(done.stdout)
    except subprocess.TimeoutExpired:
        return {"error": f"The test gave no result in {PATIENCE_SECONDS} seconds."}
    except json.JSONDecodeError:
        return {"error": vault.redact(done.stderr.strip())[-500:] or "The test ended without a result."}

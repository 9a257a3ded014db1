import json
import subprocess
import sys

import pytest

from tests.machines.cut_off import APART
from tests.support import postgres
from tests.support.site import ROOT


def test_a_cut_off_machine_loses_its_portable_run_and_cannot_write_over_it():
    if sys.platform != "linux" or subprocess.run([*APART, "true"]).returncode or not postgres.programs():
        pytest.skip("It needs PostgreSQL, and a Linux that lets this user make namespaces.")
    command = [sys.executable, "-m", "tests.machines.cut_off", "2"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["run_moved_after"] < 30

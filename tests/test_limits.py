import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
def test_oversized_input_is_refused_in_two_gigabytes():
    command, root = [sys.executable, "-m", "tests.oversized"], Path(__file__).parent.parent
    lines = subprocess.run(command, cwd=root, capture_output=True, check=True).stdout.splitlines()
    assert len(lines) > 100 and [row for row in map(json.loads, lines) if row[1] != "refused"] == []

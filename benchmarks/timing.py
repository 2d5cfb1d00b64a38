"""Wall-clock timing of whole commands."""

import json
import subprocess
import sys
import time
from typing import Any

RISKPATH = [sys.executable, "-m", "riskpath"]


def run(command: list[str]) -> tuple[float, dict[str, Any]]:
    """Seconds from start to exit, and the JSON that the command printed."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, json.loads(done.stdout)

"""The annuity commands on small and large sample blocks: time with start-up, and peak memory (Linux)."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from timing import RISKPATH, run

BASIS = Path(__file__).parents[1] / "examples/basis.toml"
JOBS = [("value", 100), ("value", 7_500), ("value", 75_000), ("reserve", 7_500), ("project", 7_500), ("greeks", 7_500)]

with tempfile.TemporaryDirectory() as folder:
    run([*RISKPATH, "va", "value", "--paths", "1", "--json"])  # compiles the kernel, once for an installation
    for job, policies in JOBS:
        block = f"{folder}/{policies}.csv"
        run([*RISKPATH, "va", "sample", "--policies", str(policies), "--out", block, "--json"])
        command = [*RISKPATH, "va", job, block, "--basis", str(BASIS), "--paths", "1000", "--json"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            result = json.load(process.stdout)
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        seconds = time.perf_counter() - start
        print(
            f"{job:8} {policies:7,} policies  command {seconds:5.1f} s  projection "
            f"{result['projection_seconds']:5.2f} s  {peak:4.0f} MB",
            flush=True,
        )

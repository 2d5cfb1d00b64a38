"""Every command on small, usual and ten-times inputs: seconds cold, seconds warm, and peak memory.

Usage: python benchmarks/everything.py [--sizes small usual large] [--only WORD] [--peers PYTHON [HARK HEAVYLIGHT]]

Cold is a new process from start to exit. Warm is the same call again in a process that has made it once, which is what
the Python function costs with its reading. PYTHON has the peers installed; HARK and HEAVYLIGHT are their scripts.
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE, SIZES = Path(__file__).parent, {"small": 0.1, "usual": 1, "large": 10}
BLOCK, CUT = "block.csv --basis basis.toml", "--effort 0.2 --no-baseline"
COMMANDS = [
    "retire plan plan.toml",
    "retire check plan.toml --spend 60000",
    "retire learn plan.toml --out policy",
    "retire spend policy",
    "va sample --policies {policies} --out block.csv",
    *(f"va {name} {BLOCK}" for name in ("value", "project", "reserve", "greeks", "explain")),
    f"va nested {BLOCK} --runs 1024 --outer 512",
    "va fair-fee gmwb.csv --basis gmwb.toml",
    "va fair-fee gmwb.csv --basis gmwb.toml --behaviour optimal",
    "va scenarios --basis basis.toml --paths {policies} --out scenarios.csv",
    "va project --basis basis.toml --scenarios scenarios.csv --out flows.csv",
    f"proxy fit scenarios.csv flows.csv {CUT} --out fitted",
    f"proxy train {BLOCK} --paths 1024 {CUT} --out proxy",
    "proxy predict proxy scenarios.csv --out predicted.csv",
    "proxy validate proxy scenarios.csv flows.csv",
    *(f"proxy {name} proxy" for name in ("cash-flow-test", "value", "forecast")),
    *(f"proxy {name} proxy --outer 256" for name in ("nested", "hedge")),
    "mdp solve process.csv --discount 0.95",
    "mdp learn process.csv --discount 0.95 --steps 5000000",
    "mdp reserve",
    "blackjack --method dqn",
    "prices prices.csv",
    "trade run prices.csv --save trader --report trader.html",
    "trade signal trader prices.csv",
    "trade sweep prices.csv --vary lags=1,4",
    "trade exits prices.csv",
    "trade experiment heavy-tails --runs 2",
]


def make_inputs(scale: float) -> None:
    import numpy as np

    from riskpath import mdp, trade
    from riskpath.files.export import write_table

    examples, states = HERE.parent / "examples", int(1000 * scale)
    basis = (examples / "basis.toml").read_text().replace('"month"', '"year"')
    plan = (examples / "pension.toml").read_text().replace("age = 60", f"age = {round(60 - 20 * np.log10(scale))}", 1)
    for name, text in {
        "basis.toml": basis,
        "plan.toml": plan,
        **{name: (examples / name).read_text() for name in ("gmwb.csv", "gmwb.toml")},
    }.items():
        Path(name).write_text(text)
    write_table(trade.random_walk(int(8000 * scale)).table(), "prices.csv")
    random, pairs = np.random.default_rng(0), np.arange(4 * states).repeat(5)
    outcomes = random.integers(states, size=len(pairs)), np.full(len(pairs), 0.2), random.random(len(pairs))
    write_table(mdp.process.build("", range(states), range(4), *np.divmod(pairs, 4), *outcomes).table(), "process.csv")


def cold(arguments: list[str]) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise RuntimeError(f"{' '.join(arguments)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def warm(arguments: list[str]) -> float:
    from riskpath.cli import main

    for _ in range(2):
        start = time.perf_counter()
        with (
            contextlib.suppress(SystemExit),
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            main(arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", nargs="+", default=list(SIZES), choices=SIZES)
    parser.add_argument("--only", default="")
    parser.add_argument("--cold", action="store_true", help="Skip the warm times, which take twice as long again.")
    parser.add_argument("--peers", nargs="+", default=[])
    options = parser.parse_args()
    helping, importing = (
        min(cold(each)[0] for _ in range(5)) for each in (["-m", "riskpath", "--help"], ["-c", "import numpy"])
    )
    print(f"--help {helping:.2f} s, {helping / importing:.1f}x importing NumPy", flush=True)
    for size in options.sizes:
        # A child's peak memory starts at its parent's, so the heavy work is done in another process.
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            ProcessPoolExecutor(1, get_context("spawn")) as apart,
        ):
            apart.submit(make_inputs, SIZES[size]).result()
            for command in (each for each in COMMANDS if options.only in each):
                arguments = command.format(policies=int(1000 * SIZES[size])).split()
                seconds, memory = cold(["-m", "riskpath", *arguments])
                again = "" if options.cold else f", {apart.submit(warm, arguments).result():.2f} s warm"
                print(f"{size}: {command}: {seconds:.1f} s{again}, {memory:.0f} MB", flush=True)
    if options.peers:
        python, *scripts = options.peers
        for name in ("mdp_peer.py", "blackjack_peer.py", "retire_ppo.py", "trade_online.py"):
            subprocess.run([python, HERE / name], check=True)
        for name, script in zip(("retire_peer.py", "va_peers.py"), scripts, strict=False):
            subprocess.run([sys.executable, HERE / name, python, script], check=True)

"""A proxy of a 75,000-policy sample block, at default settings: accuracy, and speed beside the engine.

Usage: python benchmarks/proxy_block.py [year|quarter|month] [YEARS] [SEED]
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from timing import RISKPATH, run

from riskpath import proxy, va

step, years, seed = [*sys.argv[1:], *["year", "50", "0"][len(sys.argv) - 1 :]]
warnings.simplefilter("ignore")


def timed(*arguments: object) -> dict[str, Any]:
    seconds, result = run([*RISKPATH, *map(str, arguments), "--seed", seed, "--json"])
    print(f"{' '.join(map(str, arguments[:2]))}{' --check' * ('--check' in arguments)}: {seconds:.1f} s", flush=True)
    return result


with tempfile.TemporaryDirectory() as folder:
    block, basis, model = (Path(folder, name) for name in ("block.csv", "basis.toml", "proxy.safetensors"))
    example = (Path(__file__).parents[1] / "examples/basis.toml").read_text()
    basis.write_text(example.replace('"month"', f'"{step}"').replace("years = 50", f"years = {years}"))
    timed("va", "value", "--paths", 1)  # compiles the kernel, once for an installation
    timed("va", "sample", "--policies", 75_000, "--out", block)
    trained = timed("proxy", "train", block, "--basis", basis, "--out", model)
    print(f"  {trained['training_scenarios']} scenarios; engine {trained['engine_seconds']:.0f} s")
    for name, each in {
        "risk-neutral": trained,
        "real-world": trained["real_world"],
        "plain": trained["baseline"],
    }.items():
        errors = ", ".join(f"{tail} {error['error']:+.3%}" for tail, error in each["errors"].items())
        print(f"  {name}: R2 {each['pv_r2']:.5%} on {each['scenarios']}; {errors}")
    print(f"  planning, worst period: {min(trained['planning']['r2_by_step']):.5%}")

    # The engine's quickest job, present values alone, against the proxy's every flow; both warm, on all cores.
    scenarios = va.gather(va.scenarios(basis, 8192, seed=7))
    engine = va.value(block, basis, scenarios=scenarios.chunk(range(256))).record["projection_seconds"] / 256
    loaded, times = proxy.load(model), []
    for _ in range(4):
        start = time.perf_counter()
        proxy.predict(loaded, scenarios)
        times.append((time.perf_counter() - start) / scenarios.count)
    learned = sorted(times[1:])[1]
    print(f"a scenario: engine {engine * 1e3:.2f} ms, proxy {learned * 1e3:.4f} ms, {engine / learned:.0f}x")

    control = timed("proxy", "value", model, "--check", block)["control_variate"]
    print(f"  {control['runs_saved']:.0f}x fewer engine runs")
    timed("proxy", "cash-flow-test", model)
    if float(years) > 5:
        timed("proxy", "forecast", model, "--equity-return", -0.1)
        values = timed("proxy", "forecast", model, "--equity-return", -0.1, "--check", block)["values"]
        print("  " + ", ".join(f"{each['error']:+.3%}" for each in values))
        timed("proxy", "nested", model)
        for each in timed("proxy", "nested", model, "--no-reserves", "--check", block)["check"]:
            print(
                f"  year {each['year']}: proxy {each['proxy_error']:.3%}, least squares "
                f"{each['least_squares_error']:.3%}"
            )
        timed("proxy", "hedge", model)

"""Seconds from an edit to new results: in Chromium, and for 20 clients at once."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
from playwright.sync_api import sync_playwright
from timing import RISKPATH

MARKET = {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0}}


def ask(number: int) -> list[float]:
    plan = {"age": 55 + number % 25, "wealth": 400_000 + 9000 * number, "income": 20_000, "market": MARKET}
    start = time.perf_counter()
    with client.stream("POST", "/api/plan", json=plan) as response:
        return [time.perf_counter() - start for _ in response.iter_lines()]


with subprocess.Popen([*RISKPATH, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
    try:
        address = server.stdout.readline().split()[-1]
        with sync_playwright() as playwright:
            page, times = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
            page.goto(address)
            for number in range(12):
                page.wait_for_selector("#scores:not(.stale) table")
                start = time.perf_counter()
                page.get_by_label("Savings", exact=True).fill(str(500_000 + 31_000 * number))
                page.wait_for_function("() => !document.querySelector('#shown.stale')")
                times.append(time.perf_counter() - start)
            print(f"in the browser, answer and charts: median {np.median(times):.2f} s, worst {max(times):.2f} s")
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as client, ThreadPoolExecutor(20) as pool:
            for name, found in (
                ("one client", [ask(number) for number in range(10)]),
                ("20 at once", list(pool.map(ask, range(10, 30)))),
            ):
                (answer, rules), (last_answer, last_rules) = np.median(found, axis=0), np.max(found, axis=0)
                print(
                    f"{name}: answer {answer:.2f} s (worst {last_answer:.2f}), rules {rules:.2f} s ({last_rules:.2f})"
                )
    finally:
        server.terminate()

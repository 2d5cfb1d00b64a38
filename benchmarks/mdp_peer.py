"""100,000 sparse states beside QuantEcon's DiscreteDP, at the same tolerance. Run it where quantecon is installed."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

from riskpath import mdp

STATES, ACTIONS, SUCCESSORS, TOLERANCE = 100_000, 4, 5, 1e-6


def median_time(job: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < 6 and sum(times[1:]) < 10:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:])), result


for kind in ("random", "banded"):
    random, pairs = np.random.default_rng(2027), STATES * ACTIONS
    own = np.repeat(np.arange(STATES), ACTIONS)
    steps = (
        random.integers(STATES, size=(pairs, SUCCESSORS))
        if kind == "random"
        else random.integers(-10, 11, (pairs, SUCCESSORS))
    )
    chances = random.dirichlet(np.ones(SUCCESSORS), pairs)
    cells = np.repeat(np.arange(pairs), SUCCESSORS), ((own[:, None] + steps) % STATES).ravel()
    moves, rewards = sparse.csr_matrix((chances.ravel(), cells), (pairs, STATES)), random.random((STATES, ACTIONS))
    building, process = median_time(partial(mdp.from_arrays, moves, rewards))
    for discount in (0.95, 0.999):
        ours, solution = median_time(partial(mdp.solve, process, discount, tolerance=TOLERANCE))
        their_building, peer = median_time(
            partial(DiscreteDP, rewards.ravel(), moves, discount, own, np.arange(pairs) % ACTIONS)
        )
        # Its values are within half of epsilon. Its policy iteration factorises, which only a band allows at this size.
        methods = (
            ["modified_policy_iteration"]
            + ["value_iteration"] * (discount < 0.99)
            + ["policy_iteration"] * (kind == "banded")
        )
        theirs = {
            method: median_time(partial(peer.solve, method, epsilon=2 * TOLERANCE, max_iter=10**5))
            for method in methods
        }
        best = min(theirs, key=lambda method: theirs[method][0])
        seconds, found = theirs[best]
        print(
            f"{kind}, {discount}: {ours:.3f} s against {seconds:.3f} s ({best}), {seconds / ours:.1f}x; values differ "
            "by "
            f"{np.abs(found.v - solution.value_array).max():.1e}; building {building:.3f} s against "
            f"{their_building:.3f} s",
            flush=True,
        )

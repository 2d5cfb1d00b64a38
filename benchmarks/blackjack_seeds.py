"""How far short of the optimum the learners end, at default settings, over seeds and the three rule sets.

Usage: python benchmarks/blackjack_seeds.py [SEEDS] [FIRST]
"""

import sys

import numpy as np

from riskpath.mdp import blackjack

count, first = map(int, [*sys.argv[1:], *["30", "1000"][len(sys.argv) - 1 :]])
for method in ("q-learning", "dqn"):
    found = [
        blackjack.play(method, rules=("plain", "sab", "natural")[seed % 3], seed=seed)
        for seed in range(first, first + count)
    ]
    gaps = [each.optimal_return - each.expected_return for each in found]
    print(
        f"{method}: median {np.median(gaps):.5f}, worst {max(gaps):.5f}, "
        f"{np.median([each.seconds for each in found]):.1f} s",
        flush=True,
    )

"""Deep Q-learning on blackjack beside Stable-Baselines3. Run it where stable-baselines3 is installed.

Usage: python benchmarks/blackjack_peer.py [SEEDS]
"""

import sys
import time

import gymnasium
import numpy as np
from stable_baselines3 import DQN
from timing import RISKPATH, run

from riskpath import mdp
from riskpath.mdp import blackjack

STEPS, SEEDS = 50_000, range(100, 100 + int(sys.argv[1] if sys.argv[1:] else 3))
game, best = blackjack.table_for("plain"), blackjack.play().optimal_return


def theirs(seed: int, steps: int, **settings: int) -> tuple[float, DQN]:
    environment = gymnasium.wrappers.FlattenObservation(gymnasium.make("Blackjack-v1", sab=False, natural=False))
    start = time.perf_counter()
    model = DQN("MlpPolicy", environment, seed=seed, **settings).learn(steps)
    return time.perf_counter() - start, model


space = gymnasium.make("Blackjack-v1").observation_space
seen = np.array(
    [gymnasium.spaces.flatten(space, (hand.total, hand.dealer, int(hand.usable_ace))) for hand in blackjack.HANDS]
)
for seed in SEEDS:
    seconds, model = theirs(seed, STEPS)
    gap = best - blackjack.expected_return(game, model.predict(seen, deterministic=True)[0])
    print(f"seed {seed}: Stable-Baselines3 {seconds:.1f} s, {gap:.5f} short", flush=True)
    for options in ([], ["--steps", str(STEPS)]):
        seconds, found = run([*RISKPATH, "blackjack", "--method", "dqn", "--seed", str(seed), "--json", *options])
        print(
            f"  the whole command, {found['steps']:,} moves: {seconds:.1f} s, {best - found['expected_return']:.5f} "
            "short",
            flush=True,
        )

# Its defaults: two layers of 64, batches of 32, and an update for every four moves.
seconds, model = theirs(0, 20_000)
playing, their_rate = model._n_updates / seconds, 0.0
for _ in range(3):
    start = time.perf_counter()
    model.train(gradient_steps=1000, batch_size=32)
    their_rate = max(their_rate, 1000 / (time.perf_counter() - start))
for _ in range(2):
    ours = blackjack.play("dqn", settings=mdp.QSettings(hidden=(64, 64), tables=4, batch=32, steps=1_000_000))
rate = ours.updates / ours.seconds
print(
    f"updates a second: {rate:,.0f} against {playing:,.0f}, {rate / playing:.0f}x; against {their_rate:,.0f} with no "
    f"play, {rate / their_rate:.0f}x"
)

"""Stable-Baselines3's PPO, unmodified, on Retirement-v0 beside the direct learner. Run it where that is installed.

Usage: python benchmarks/retire_ppo.py [SEEDS]
"""

import sys
import time

import gymnasium
from stable_baselines3 import PPO
from timing import RISKPATH, run

from riskpath import envs

for seed in range(int(sys.argv[1] if sys.argv[1:] else 2)):
    seconds, ours = run([*RISKPATH, "retire", "learn", "--seed", str(seed), "--json"])
    print(f"seed {seed}: direct, whole command, {seconds:.1f} s: {ours['efficiency']:.3%}")
    model, spent = PPO("MlpPolicy", gymnasium.make("riskpath/Retirement-v0"), seed=seed), 0.0
    for budget in (seconds, 10 * seconds):
        while spent < budget:
            start = time.perf_counter()
            model.learn(model.n_steps, reset_num_timesteps=False)
            spent += time.perf_counter() - start
        score = envs.score_retirement(lambda seen, model=model: model.predict(seen, deterministic=True)[0])
        print(f"  PPO, {spent:.0f} s and {model.num_timesteps:,} steps: {score.efficiency:.1%}", flush=True)

"""Dynamics are written once, for a batch of episodes. These give them Gymnasium's single and vector forms."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import gymnasium
import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from riskpath.arrays import Array, Floats
from riskpath.envs.streams import Draws, Streams
from riskpath.errors import InputError


class Outcome(NamedTuple):
    state: Floats
    reward: Floats
    terminated: Array
    truncated: Array


class Dynamics(Protocol):
    """A state has a row for each episode."""

    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]

    def start(self, count: int, random: Draws) -> Floats: ...

    def observe(self, state: Floats) -> Array: ...

    def step(self, state: Floats, action: Array, random: Draws) -> Outcome: ...


def checked(space: gymnasium.Space[Any], action: Any, count: int) -> Array:
    """A continuous action is held to its bounds, as learners' noise often passes them."""
    actions = np.asarray(action)
    if actions.size == count * np.prod(space.shape or ()):
        actions = actions.reshape(count, *(space.shape or ()))
        if isinstance(space, gymnasium.spaces.Box) and not np.isnan(actions).any():
            return np.clip(actions.astype(float), space.low, space.high)
        if isinstance(space, gymnasium.spaces.Discrete) and np.all(
            (actions >= 0) & (actions < space.n) & (actions % 1 == 0)
        ):
            return actions.astype(int)
    raise InputError(f"needs {count} of {space}, not {action!r:.60}.", "action")


class Single(gymnasium.Env[Any, Any]):
    build: ClassVar[Callable[..., Dynamics]]

    def __init__(self, render_mode: None = None, **options: Any) -> None:
        self.dynamics = type(self).build(**options)
        self.observation_space, self.action_space = self.dynamics.observation_space, self.dynamics.action_space
        self._state: Floats | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state = self.dynamics.start(1, self.np_random)
        return self.dynamics.observe(self._state)[0], {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        state, reward, terminated, truncated = self.dynamics.step(
            self._state, checked(self.action_space, action, 1), self.np_random
        )
        self._state = None if terminated[0] or truncated[0] else state
        return self.dynamics.observe(state)[0], float(reward[0]), bool(terminated[0]), bool(truncated[0]), {}


class Vector(VectorEnv[Any, Any, Any]):
    """A batch of episodes. One that has ended starts afresh at the next step, as is Gymnasium's default.

    Parameters
    ----------
    num_envs
        How many episodes run side by side.
    max_episode_steps
        The steps after which an episode is truncated. None, or Gymnasium's -1, sets no limit.
    **options
        For the dynamics.
    """

    build: ClassVar[Callable[..., Dynamics]]

    def __init__(
        self, num_envs: int = 1, render_mode: None = None, max_episode_steps: int | None = None, **options: Any
    ) -> None:
        if num_envs < 1:
            raise InputError(f"must be at least 1, not {num_envs}.", "num_envs")
        limit = None if max_episode_steps == -1 else max_episode_steps
        if limit is not None and limit < 1:
            raise InputError(f"must be at least 1, not {limit}.", "max_episode_steps")
        self.dynamics = type(self).build(**options)
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = self.dynamics.observation_space
        self.single_action_space = self.dynamics.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._most_steps = np.inf if limit is None else limit
        self._state: Floats | None = None
        self._ended = np.zeros(num_envs, bool)
        self._steps = np.zeros(num_envs, int)
        self._own_generators: dict[int, np.random.Generator] = {}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start episodes afresh.

        Parameters
        ----------
        seed
            One for the whole batch, or a list with one for each episode, which then runs as a single environment with
            that seed would. None leaves the random numbers as they are.
        options
            With `reset_mask`, only the episodes that it marks are reset or seeded. The others go on undisturbed.
        """
        mask = (options or {}).get("reset_mask")
        chosen = np.ones(self.num_envs, bool) if mask is None else self._checked_mask(mask)
        if self._state is None and not chosen.all():
            raise gymnasium.error.ResetNeeded("Reset every episode once, before resetting some with reset_mask.")
        if isinstance(seed, int | np.integer):
            if mask is None:
                super().reset(seed=int(seed))
                self._own_generators.clear()
            else:
                # Seeding the shared generator would change the others' luck. These are Gymnasium's seeds for a batch.
                self._seed_each(range(seed, seed + self.num_envs), chosen)
        elif seed is not None:
            self._seed_each(seed, chosen)
        return self.dynamics.observe(self._restart(chosen)), {}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        actions = checked(self.single_action_space, actions, self.num_envs)
        live = ~self._ended
        reward = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), bool)

        outcome = self.dynamics.step(self._state[live], actions[live], self._draws(live))
        self._state[live], reward[live], terminated[live], truncated[live] = outcome
        self._steps[live] += 1
        truncated |= live & (self._steps >= self._most_steps)

        state = self._restart(~live)
        self._ended = terminated | truncated
        return self.dynamics.observe(state), reward, terminated, truncated, {}

    def _restart(self, chosen: Array) -> Floats:
        """Start the chosen episodes afresh, and give the whole batch's state."""
        fresh = self.dynamics.start(int(chosen.sum()), self._draws(chosen))
        if self._state is None:
            self._state = fresh
        self._state[chosen] = fresh
        self._ended[chosen] = False
        self._steps[chosen] = 0
        return self._state

    def _draws(self, chosen: Array) -> Draws:
        if not self._own_generators:
            return self.np_random
        return Streams(np.flatnonzero(chosen), self.np_random, self._own_generators)

    def _seed_each(self, seeds: Sequence[int | None], chosen: Array) -> None:
        if len(seeds) != self.num_envs:
            raise InputError(f"needs one for each of {self.num_envs} episodes, not {len(seeds)}.", "seed")
        for episode, seed in enumerate(seeds):
            if chosen[episode] and seed is not None:
                self._own_generators[episode] = seeding.np_random(int(seed))[0]

    def _checked_mask(self, mask: Any) -> Array:
        chosen = np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != bool:
            raise InputError(f"needs True or False for each of {self.num_envs} episodes.", "reset_mask")
        return chosen

"""Dynamics are written once, for a batch of episodes. These give them Gymnasium's single and vector forms."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from riskpath.arrays import Array, Floats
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

    def start(self, count: int, random: np.random.Generator) -> Floats: ...

    def observe(self, state: Floats) -> Array: ...

    def step(self, state: Floats, action: Array, random: np.random.Generator) -> Outcome: ...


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
    """An episode that has ended starts afresh at the next step, as is Gymnasium's default."""

    build: ClassVar[Callable[..., Dynamics]]

    def __init__(self, num_envs: int = 1, render_mode: None = None, **options: Any) -> None:
        self.dynamics, self.num_envs = type(self).build(**options), num_envs
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = (
            self.dynamics.observation_space,
            self.dynamics.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._state: Floats | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._ended = self.dynamics.start(self.num_envs, self.np_random), np.zeros(self.num_envs, bool)
        return self.dynamics.observe(self._state), {}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset.")
        live, actions = ~self._ended, checked(self.single_action_space, actions, self.num_envs)
        reward, terminated, truncated = np.zeros(self.num_envs), *np.zeros((2, self.num_envs), bool)
        self._state[live], reward[live], terminated[live], truncated[live] = self.dynamics.step(
            self._state[live], actions[live], self.np_random
        )
        self._state[~live], self._ended = (
            self.dynamics.start(int(self._ended.sum()), self.np_random),
            terminated | truncated,
        )
        return self.dynamics.observe(self._state), reward, terminated, truncated, {}

"""An exact solution, with the bound on its error."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.mdp.process import Process
from riskpath.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    process: Process
    discount: float
    method: str
    value_array: Floats
    """By state; with a horizon, by step and state."""
    chosen: Array
    """Each state's pair, in the same shape."""
    error_bound: float
    """No value is further than this from the truth."""
    iterations: int
    seconds: float

    @cached_property
    def values(self) -> dict[Any, float]:
        """By state, at the first step."""
        return self.process.by_state(np.atleast_2d(self.value_array)[0])

    @cached_property
    def policy(self) -> dict[Any, Any]:
        """By state, at the first step. A terminal state has None."""
        return self.process.named_policy(np.atleast_2d(self.chosen)[0])

    @property
    def terminal_states(self) -> list[Any]:
        return [self.process.states[state] for state in np.flatnonzero(self.process.terminal).tolist()]

    def as_evaluation(self) -> "Solution":
        return replace(self, method="policy-evaluation")

    def summary(self) -> dict[str, Any]:
        return {
            "values": self.values,
            "policy": self.policy,
            "terminal_states": self.terminal_states,
            "error_bound": self.error_bound,
            "method": self.method,
            "discount": self.discount,
            "horizon": len(self.chosen) if self.chosen.ndim == 2 else None,
            "iterations": self.iterations,
            "solve_seconds": self.seconds,
        }

    def table(self) -> dict[str, Any]:
        """With a horizon, a row for each step and state."""
        chosen, states = np.atleast_2d(self.chosen), list(self.process.states)
        steps = {"step": np.repeat(np.arange(1, len(chosen) + 1), len(states))} if self.chosen.ndim == 2 else {}
        actions = self.process.action_names(chosen.ravel()).tolist()
        return steps | {"state": states * len(chosen), "action": actions, "value": self.value_array.ravel()}

    def plot(self) -> Any:
        from riskpath.mdp.plots import values_by_state

        return values_by_state(self)

"""What a compiled objective is given. Importing this module imports JAX."""

from typing import NamedTuple

from jax.lax import stop_gradient

from riskpath.arrays import Array
from riskpath.learn.network import Weights, forward
from riskpath.retire.learners.bad_years import BadYears, PlainYears
from riskpath.retire.model.preferences import Preferences
from riskpath.retire.model.state import Holdings
from riskpath.retire.model.year import Year
from riskpath.retire.policies.bridging import Bridge
from riskpath.retire.policies.features import Situation
from riskpath.retire.policies.network import Architecture


class World(NamedTuple):
    """A household as arrays, so that one compilation serves every plan of the same shape."""

    calendar: Year
    bridge: Bridge
    preferences: Preferences
    opening: Holdings
    market: BadYears | PlainYears


def network_outputs(architecture: Architecture, weights: Weights, age_bias: Array, seen: Situation) -> Array:
    """By output and path. No gradient passes through the inputs: at the optimum it would be zero, and it is noisy."""
    return forward(weights, stop_gradient(seen.inputs(architecture.inputs, architecture.ratio_range)), age_bias).T

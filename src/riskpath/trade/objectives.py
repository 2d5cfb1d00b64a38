"""What a trader maximises. Importing this module imports JAX.

Each objective is a function of two means over bars. Its differential form is then that function's first-order change
when one more bar joins moving means, which for the ratios gives Moody and Saffell's (2001) formulas.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from riskpath.arrays import Array
from riskpath.trade.objective_constants import WORST_LOSS

Moments = tuple[Array, Array]


class Objective(NamedTuple):
    """Returns are above cash, and are measured in a `unit` such as the market's standard deviation."""

    name: str
    risk_aversion: float

    def terms(self, excess: Array, unit: Array) -> Moments:
        if self.name == "utility":
            growth, power = jnp.log1p(jnp.maximum(excess, WORST_LOSS)), 1 - self.risk_aversion
            excess = jnp.expm1(power * growth) / power if power else growth
        gain = excess / unit
        return gain, (jnp.minimum(gain, 0) if self.name == "downside" else gain) ** 2

    def measure(self, moments: Moments, floor: float = 0.0) -> Array:
        """`floor` is added to the risk. Without it a ratio is the same for ever smaller positions, and has no peak."""
        mean, square = moments
        if self.name in ("profit", "utility"):
            return mean
        return mean * jax.lax.rsqrt(square - mean**2 * (self.name == "sharpe") + floor)

    def differential(self, moments: Moments, excess: Array, unit: Array, floor: float = 0.0) -> Array:
        change = tuple(term - moment for term, moment in zip(self.terms(excess, unit), moments, strict=True))
        return jax.jvp(lambda *means: self.measure((means[0], means[1]), floor), moments, change)[1]

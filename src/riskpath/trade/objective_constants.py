"""What the trainers' objectives share with the environment's rewards, which must not import JAX."""

ADAPTATION = 0.01
"""The weight of the newest bar in a moving moment."""
RISK_FLOOR = 0.1
"""Added to a ratio's variance, as a share of the market's. Without it, ever smaller positions score the same."""
FIRST_SQUARE = 0.5
"""Where the moving mean square starts, as a share of the market's."""
WORST_LOSS = -0.5
"""Utility counts no bar as worse than this, as it has no floor of its own."""

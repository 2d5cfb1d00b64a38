"""Numbers as a reader wants them."""


def money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 or amount == 0 else f"{round(amount, 6) + 0:.3g}"


def chance(probability: float) -> str:
    """A simulated chance is never rounded to never or to always."""
    if probability < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < probability < 1 else f"{probability:.1%}"

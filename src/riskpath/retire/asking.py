"""The questions that any advice answers, whether it is for one person or a household."""

from numpy.typing import ArrayLike

from riskpath.arrays import Array
from riskpath.retire.lookup import AnyPolicy


class Askable:
    """Passes each question on to the advised `policy`."""

    @property
    def policy(self) -> AnyPolicy:
        raise NotImplementedError

    def spend(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """Find the spending for a year: income included, after any tax, and in today's prices.

        Parameters
        ----------
        age
            Your age. Today's unless given.
        wealth
            Savings before that year's income, as one amount or an array. Today's unless given.
        alive
            For a couple, `self` or `partner` asks about that survivor.
        """
        return self.policy.spend(age, wealth, alive)

    def stock_share(self, age: int | None = None, wealth: ArrayLike | None = None, alive: str = "both") -> Array:
        """The share of savings to hold in stocks; None for one blended portfolio. Parameters are as for `spend`."""
        return self.policy.stock_share(age, wealth, alive)

    def actions(self, age: int | None = None, wealth: float | None = None, alive: str = "both") -> dict[str, float]:
        """What to spend, draw, convert, buy and pay in the year, in money. Parameters are as for `spend`."""
        return self.policy.actions(age, wealth, alive)

    def spend_by_age(self) -> dict[int, float]:
        """Spending at each age, for someone who then has today's wealth."""
        return self.policy.spend_by_age()

"""Who is alive, as a Markov chain.

A household is in one of S statuses. P[t, s, s'] is the chance of moving from s to s' during year t, and what a row
leaves of 1 is the chance that the last life ends. One person has one status. A couple has three, and as the two lives
are independent, with p and p' their chances of surviving the year:

               both      self        partner
    both       p p'      p (1 - p')  (1 - p) p'
    self       0         p           0
    partner    0         0           p'

Nothing outside this module depends on the number of statuses, or on the order in which they can be reached.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.life import LifeTable
from riskpath.retire.plan import Plan


class Status(NamedTuple):
    """One state of the chain.

    Attributes
    ----------
    name
        What `alive=` calls it.
    alive
        Whether you are, and then whether any partner is.
    needs
        The spending that gives this household the standard of living that 1 gives it today.
    expense
        A yearly cost of being in this status, in today's prices.
    """

    name: str
    alive: tuple[bool, ...]
    needs: float = 1.0
    expense: float = 0.0


@dataclass(frozen=True, eq=False)
class Chain:
    """The statuses, of which the first is today's, and `transitions` by year, status and next status."""

    statuses: tuple[Status, ...]
    transitions: Floats

    @cached_property
    def needs(self) -> Floats:
        """By status."""
        return np.array([status.needs for status in self.statuses])

    @cached_property
    def last_death(self) -> Floats:
        """By year and status, the chance that no one is alive at the year's end."""
        return np.maximum(1 - self.transitions.sum(axis=2), 0)

    @cached_property
    def transitions_if_alive(self) -> Floats:
        """The `transitions`, given that someone survives the year. A row is zero where no one can."""
        survives = self.transitions.sum(axis=2, keepdims=True)
        return self.transitions / np.where(survives > 0, survives, 1)

    def last_death_rates(self, start: int) -> Floats:
        """By year, the chance that the last life ends then if it has not yet, from this status in year 0."""
        distribution = np.eye(len(self.statuses))[start]
        rates = np.ones(len(self.transitions))
        for year, transition in enumerate(self.transitions):
            distribution = distribution @ transition
            survives = distribution.sum()
            if not survives:
                break
            rates[year] = 1 - survives
            distribution /= survives
        return rates

    def index(self, name: str) -> int:
        """The place of the status that a user has named."""
        names = [status.name for status in self.statuses]
        if name not in names:
            raise InputError(f"must be {' or '.join(names)} for this plan, not {name!r}.", "alive")
        return names.index(name)


def chain_of(plan: Plan, lives: list[LifeTable]) -> Chain:
    """Make the chain of a plan's household.

    Parameters
    ----------
    plan
        Says who is in the household, and what a survivor needs.
    lives
        Your life table, and then any partner's. An annuity may be priced on other tables than the plan's own.

    Examples
    --------
    >>> plan = Plan(age=65, wealth=1e6, partner={"age": 62, "sex": "female"})
    >>> [status.name for status in chain_of(plan, plan.life_tables()).statuses]
    ['both', 'self', 'partner']
    """
    years = max(len(life.q) for life in lives)
    survives = [np.pad(1 - life.q, (0, years - len(life.q))) for life in lives]
    if plan.partner is None:
        statuses = [Status("both", (True,))]
    else:
        needs = plan.partner.survivor_needs
        statuses = [
            Status("both", (True, True)),
            Status("self", (True, False), needs),
            Status("partner", (False, True), needs),
        ]

    transitions = np.ones((years, len(statuses), len(statuses)))
    for row, before in enumerate(statuses):
        for column, after in enumerate(statuses):
            for chance, was_alive, is_alive in zip(survives, before.alive, after.alive, strict=True):
                chance_alive = chance * was_alive
                transitions[:, row, column] *= chance_alive if is_alive else 1 - chance_alive
    return Chain(tuple(statuses), transitions)

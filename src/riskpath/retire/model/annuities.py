"""The price of a real life annuity that pays each status its needs.

At interest i, the fair value of such payments in advance is a_t = needs + P_t a_(t+1) / (1 + i), where P holds the
chain's transitions. The first payment comes straight back, so 1 a year from next year on costs
(1 + load) a_t / needs - 1.
"""

import numpy as np

from riskpath.arrays import Floats
from riskpath.files.specification import within
from riskpath.retire.model.statuses import Chain, chain_of
from riskpath.retire.plan import Plan
from riskpath.retire.plan.specification import life_of

_LOWEST_PRICE = 0.05
"""An annuity that is so unlikely to pay again is not offered."""


def annuity_prices(plan: Plan, chain: Chain) -> Floats | None:
    """By year and status, the price of 1 a year from next year on, or 0; None if the plan has no annuities."""
    annuity, years = plan.annuity, len(chain.transitions)
    if annuity is None:
        return None
    if annuity.mortality is not None:
        mortality, people = annuity.mortality, [person for person in (plan, plan.partner) if person]
        with within("annuity"):
            lives = [life_of(person.age, None if mortality.is_chosen else person.sex, mortality) for person in people]
        chain = chain_of(plan, lives)

    fair_value = np.tile(chain.needs, (max(years, len(chain.transitions)) + 1, 1))
    for year in reversed(range(len(chain.transitions))):
        fair_value[year] += chain.transitions[year] @ fair_value[year + 1] / (1 + annuity.rate)
    prices = (1 + annuity.load) * fair_value[:years] / chain.needs - 1
    young_enough = plan.age + np.arange(years)[:, None] <= (annuity.to_age or np.inf)
    return np.where(young_enough & (prices > _LOWEST_PRICE), prices, 0.0)

"""Whose the deferred and tax-free accounts are, in a couple.

Each owner must draw a share of their own deferred balance that goes by their own age. Any further draw comes first from
the older owner, whose required distributions are the sooner and the larger. A survivor takes over both accounts.
"""

from typing import NamedTuple

from riskpath.arrays import Array, namespace
from riskpath.retire.model.state import Flows, Holdings

_TINY = 1e-9


class PartnerYear(NamedTuple):
    """What is known in advance of the partner's accounts in a year. A truth is 1 or 0."""

    required_share: Array
    """Of the partner's deferred balance."""
    contribution_share: Array
    """Of the household's contributions, the share that goes to the partner's account."""
    is_alive: Array
    is_survivor: Array
    is_older: Array


def pass_to_survivor(holdings: Holdings, partner: PartnerYear | None) -> Holdings:
    """The holdings at the start of a year, with those of anyone who has died in the survivor's name."""
    if partner is None:
        return holdings
    keeps_own = partner.is_alive - partner.is_survivor
    return holdings._replace(
        partner_deferred=keeps_own * holdings.partner_deferred + partner.is_survivor * holdings.deferred,
        partner_tax_free=keeps_own * holdings.partner_tax_free + partner.is_survivor * holdings.tax_free,
    )


def partner_balances(holdings: Holdings, flows: Flows, partner: PartnerYear) -> tuple[Array, Array]:
    """The partner's deferred and tax-free balances after the year's flows, and before its return."""
    xp = namespace(flows.deferred_draw)
    required = partner.required_share * holdings.partner_deferred
    partner_can_give = holdings.partner_deferred - required
    you_can_give = holdings.deferred - flows.required_distribution - partner_can_give

    voluntary = xp.maximum(flows.deferred_draw - flows.required_distribution, 0)
    asked_of_partner = voluntary - (1 - partner.is_older) * you_can_give
    from_partner = xp.minimum(xp.maximum(asked_of_partner, 0), partner_can_give)
    contributed = partner.contribution_share * xp.maximum(flows.required_distribution - flows.deferred_draw, 0)

    # A conversion stays with its owner, and a withdrawal falls on both in proportion.
    share_of_conversion = from_partner / (voluntary + _TINY)
    share_of_withdrawal = holdings.partner_tax_free / (holdings.tax_free + _TINY)
    share = xp.where(flows.to_tax_free > 0, share_of_conversion, share_of_withdrawal)
    return partner_can_give - from_partner + contributed, holdings.partner_tax_free + share * flows.to_tax_free

"""The specification of a retirement: who is retiring, with what, and what they care about."""

from riskpath.retire.plan.specification import Plan, Standing

__all__ = ["Plan", "Standing"]

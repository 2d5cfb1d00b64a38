"""The specification of a retirement: who is retiring, with what, and what they care about."""

from riskpath.retire.plan.specification import Plan, Question

__all__ = ["Plan", "Question"]

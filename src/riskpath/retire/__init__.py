"""What to spend and how to invest in retirement: the optimum, two learners and the popular rules."""

from riskpath.retire.advice import Advice
from riskpath.retire.checking import Check, check
from riskpath.retire.model.state import Action, Holdings, State
from riskpath.retire.plan import Plan
from riskpath.retire.plan.terms import Flow
from riskpath.retire.plan_file import example, load
from riskpath.retire.planning import advise, compare, evaluate, learn, needs_learning, rules, solve
from riskpath.retire.policies.lookup import lookup_table
from riskpath.retire.policies.policy import Policy
from riskpath.retire.saved import load_policy, save_policy
from riskpath.retire.scoring.comparison import Comparison, Score
from riskpath.retire.solver.optimum import Optimum

# Programs written for release 0.1.0 know the one result by these names too.
HouseholdAdvice = Learned = Advice

__all__ = [
    "Action",
    "Advice",
    "Check",
    "Comparison",
    "Flow",
    "Holdings",
    "HouseholdAdvice",
    "Learned",
    "Optimum",
    "Plan",
    "Policy",
    "Score",
    "State",
    "advise",
    "check",
    "compare",
    "evaluate",
    "example",
    "learn",
    "load",
    "load_policy",
    "lookup_table",
    "needs_learning",
    "rules",
    "save_policy",
    "solve",
]

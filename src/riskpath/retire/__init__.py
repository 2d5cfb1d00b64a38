"""What to spend and how to invest in retirement: the optimum, two learners and the popular rules."""

from riskpath.retire.advice import Advice
from riskpath.retire.benchmark_rules import rules
from riskpath.retire.checking import Check, check
from riskpath.retire.comparison import Comparison, Score, compare
from riskpath.retire.evaluation import evaluate
from riskpath.retire.household.advice import HouseholdAdvice
from riskpath.retire.learning import Learned
from riskpath.retire.lookup import lookup_table
from riskpath.retire.optimum import Optimum
from riskpath.retire.plan import Plan
from riskpath.retire.plan_file import example, load
from riskpath.retire.planning import advise, learn, needs_learning, solve
from riskpath.retire.policy import Action, Policy, State
from riskpath.retire.saved import load_policy, save_policy
from riskpath.retire.terms import Flow

__all__ = [
    "Action",
    "Advice",
    "Check",
    "Comparison",
    "Flow",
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

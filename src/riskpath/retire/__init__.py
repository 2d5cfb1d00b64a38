"""What to spend and how to invest in retirement: the optimum, two learners and the popular rules."""

from riskpath.retire.advice import Advice, advise
from riskpath.retire.benchmark_rules import rules
from riskpath.retire.checking import Check, check
from riskpath.retire.comparison import Comparison, Score, compare
from riskpath.retire.evaluation import evaluate
from riskpath.retire.learning import Learned, learn
from riskpath.retire.lookup import lookup_table
from riskpath.retire.optimum import Optimum, solve
from riskpath.retire.plan import Flow, Plan
from riskpath.retire.plan_file import example, load
from riskpath.retire.policy import Action, Policy, State
from riskpath.retire.saved import load_policy, save_policy

__all__ = [
    "Action",
    "Advice",
    "Check",
    "Comparison",
    "Flow",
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
    "rules",
    "save_policy",
    "solve",
]

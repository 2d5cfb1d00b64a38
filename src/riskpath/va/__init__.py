"""Variable annuity guarantees, policy by policy: cash flows, values, greeks, reserves and fair fees."""

from riskpath.market.martingale import martingale_test
from riskpath.market.scenarios import gather
from riskpath.parallel import Workers
from riskpath.va.audit import Explanation, explain
from riskpath.va.basis import Basis, example_basis, load_basis
from riskpath.va.block import Block, read_policies
from riskpath.va.fees import FairFee, fair_fee
from riskpath.va.optimal import OptimalFee, optimal_fee
from riskpath.va.projection import Projection, project
from riskpath.va.reserves import Reserve, reserve
from riskpath.va.sampling import sample, sample_block
from riskpath.va.scenario_sets import planning_scenarios, scenarios
from riskpath.va.sensitivities import Greeks, greeks
from riskpath.va.valuation import Valuation, value

__all__ = [
    "Basis",
    "Block",
    "Explanation",
    "FairFee",
    "Greeks",
    "OptimalFee",
    "Projection",
    "Reserve",
    "Valuation",
    "Workers",
    "example_basis",
    "explain",
    "fair_fee",
    "gather",
    "greeks",
    "load_basis",
    "martingale_test",
    "optimal_fee",
    "planning_scenarios",
    "project",
    "read_policies",
    "reserve",
    "sample",
    "sample_block",
    "scenarios",
    "value",
]

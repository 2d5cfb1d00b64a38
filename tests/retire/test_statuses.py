"""A chain that no plan file makes: a couple of whom one can fall ill and recover, which has five statuses."""

import numpy as np
import pytest
from oracles import gompertz_p, lognormal_moment

from riskpath.learn.training import train
from riskpath.retire import Plan
from riskpath.retire.model.layout import lay_out
from riskpath.retire.model.statuses import Chain, Status, chain_of
from riskpath.retire.policies.rules import rules_for
from riskpath.retire.scoring.evaluation import Evaluator
from riskpath.retire.scoring.simulate import draw_statuses
from riskpath.retire.solver.optimum import solve_household

PLAN = Plan(age=85, wealth=1e6, partner={"age": 85, "mortality": {"mode": 91, "dispersion": 8}})
PENSION = {"amount": 30_000, "owner": "self", "survivor_share": 0.5, "indexed": True}


def with_illness(cost=0.0, needs=1.2, falls_ill=0.1):
    statuses = (
        Status("both", (True, True)),
        Status("both, you ill", (True, True), needs, cost),
        Status("self", (True, False), 0.7),
        Status("self, ill", (True, False), 0.7 * needs, cost),
        Status("partner", (False, True), 0.7),
    )
    health = np.array([[1 - falls_ill, falls_ill], [0.3, 0.7]])
    transitions = np.zeros((36, 5, 5))
    for table, yours, partners in zip(transitions, gompertz_p(85), gompertz_p(85, 91, 8), strict=True):
        survives = np.array([yours, 0.8 * yours])
        table[:2, :2] = survives[:, None] * health * partners
        table[:2, 2:4] = survives[:, None] * health * (1 - partners)
        table[:2, 4] = (1 - survives) * partners
        table[2:4, 2:4] = survives[:, None] * health
        table[4, 4] = partners
    return Chain(statuses, transitions)


@pytest.mark.parametrize("aversion", [1, 4])
def test_five_statuses_with_no_income_have_a_closed_form(aversion):
    chain, moment = with_illness(), lognormal_moment(0.04, 0.12, 1 - aversion)
    divisors = np.zeros(5)
    for transition in chain.transitions[::-1]:
        divisors = chain.needs + (moment * transition @ divisors**aversion) ** (1 / aversion)
    best = solve_household(lay_out(PLAN.replace(risk_aversion=aversion), chain))
    found = [best.spend(alive=status.name) for status in chain.statuses]
    assert found == pytest.approx(1e6 * chain.needs / divisors, rel=3e-4)


def test_statuses_that_cannot_be_reached_change_nothing():
    plan = PLAN.replace(income=PENSION, annuity={"rate": 0.02}, bequest=3, bequest_threshold=10_000)
    usual, longer = (
        solve_household(lay_out(plan, chain)) for chain in (chain_of(plan, plan.life_tables()), with_illness(0, 1.2, 0))
    )
    assert longer.certainty_equivalent == pytest.approx(usual.certainty_equivalent, rel=1e-9)
    assert longer.actions() == pytest.approx(usual.actions(), rel=1e-6)


def test_the_solver_quadrature_and_simulation_agree_where_illness_has_a_cost():
    household = lay_out(PLAN.replace(income=PENSION), with_illness(cost=25_000))
    best, evaluator = solve_household(household), Evaluator(household)
    assert best.actions(alive="self, ill")["expenses"] == 25_000
    assert evaluator.value(best).value == pytest.approx(best.certainty_equivalent, rel=1e-4)
    for policy in (best, rules_for(household)["rmd"]):
        sampled = evaluator.sampled_value(policy)
        assert abs(sampled.value - evaluator.value(policy).value) < 4 * sampled.standard_error < 0.02 * sampled.value


@pytest.mark.parametrize("oversample", [False, True])
def test_drawn_statuses_have_the_chains_own_chances(oversample):
    chain = with_illness(falls_ill=0.002)
    status, alive = draw_statuses(lay_out(PLAN, chain), 400_000, np.random.default_rng(0), oversample=oversample)
    exact = np.linalg.multi_dot(chain.transitions[:6])[0]
    assert np.bincount(status[6], alive[6]) / 400_000 == pytest.approx(exact, abs=5e-4)


@pytest.mark.slow
def test_the_learner_reaches_the_optimum_of_five_statuses():
    from riskpath.retire.learners.direct import Direct

    household = lay_out(PLAN.replace(income=PENSION), with_illness(cost=10_000))
    learner = Direct(household, rounds=8)
    learned = learner.policy(train(learner, lambda state: {}, 0, "five statuses").state)
    efficiency = Evaluator(household).value(learned).value / solve_household(household).certainty_equivalent
    assert 0.999 < efficiency < 1.0001

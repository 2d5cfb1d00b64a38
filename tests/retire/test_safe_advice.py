"""Advice and scores in the cases where a learner, a grid or a lone policy could mislead."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from riskpath import InputError, retire
from riskpath.report.advice import _moves, standing
from riskpath.retire import Action, Plan, State
from riskpath.retire.model.layout import household_of
from riskpath.retire.policies.policy import PlanPolicy, decide
from riskpath.retire.scoring.evaluation import Evaluator
from riskpath.retire.solver import annuitisation

MARKET = {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0}}
TAX = {"brackets": [(15_000, 0.1), (40_000, 0.25)], "required_distributions": "irs"}
NO_PENSION = Plan(age=90, accounts={"taxable": 1e5, "deferred": 3e5}, tax=TAX, bequest=3, bequest_threshold=20_000)
COUPLE = Plan(age=70, sex="male", wealth=6e5, partner={"age": 62, "sex": "female"}, market=MARKET)


@pytest.fixture(scope="module")
def learned():
    return retire.learn(NO_PENSION, rounds=2)


def test_a_bequest_threshold_is_not_taken_for_a_pension(learned):
    assert all(learned.curve)
    assert learned.gain.value > 0.98
    assert learned.succeeded


def test_a_learner_that_can_leave_nothing_is_never_the_advice(learned):
    network = learned.training.policy
    bridge = network.bridge._replace(future_income=network.bridge.future_income + 1000)
    training = learned.training._replace(policy=replace(network, bridge=bridge))
    advice = replace(learned, training=training)
    assert (advice.name, advice.succeeded) == ("tuned", True)
    assert advice.spend() < 100_000

    alone = replace(learned, training=training._replace(tuned_rule=None))
    assert not alone.succeeded
    assert "can leave nothing" in standing(alone)[0]


def test_a_lone_policy_is_costed_against_the_popular_rules():
    score = retire.compare(NO_PENSION, {"mine": lambda state: 0.01 * state.wealth})["mine"]
    best = max(each.certainty_equivalent or 0 for each in retire.compare(NO_PENSION).scores.values())
    assert score.cost_per_year == pytest.approx(best - score.certainty_equivalent)
    assert score.cost_per_year > 10_000


def test_a_rule_that_jumps_is_valued_within_its_stated_error():
    plan = retire.load(Path(__file__).parents[2] / "examples/couple.toml")

    def stepped(state):
        is_rich = state.wealth >= 9e5
        return Action(state.income + np.where(is_rich, 0.06, 0.03) * state.wealth, np.where(is_rich, 0.8, 0.3))

    found = retire.evaluate(plan, stepped)
    check = Evaluator(retire.solve(plan).household, seed=1, lives=40_000).sampled_value(stepped)
    assert found.standard_error > 0
    assert abs(found.value - check.value) < 4 * np.hypot(found.standard_error, check.standard_error)


def test_the_annuity_purchase_agrees_with_a_far_finer_search(monkeypatch):
    plan = COUPLE.replace(annuity={"rate": 0.015, "load": 0.08})
    premium = retire.solve(plan).actions()["annuity_premium"]
    monkeypatch.setattr(annuitisation, "_SHARES_TRIED", 31)
    assert premium == pytest.approx(retire.solve(plan).actions()["annuity_premium"], rel=0.03)


def test_one_partner_contributes_while_the_other_takes_a_required_distribution():
    wages = {"amount": 150_000, "owner": "partner", "indexed": True, "earned": True, "to_age": 64, "survivor_share": 0}
    plan = Plan(
        age=76,
        sex="male",
        accounts={"deferred": 237_000},
        partner={"age": 55, "sex": "female", "accounts": {"deferred": 100_000}},
        income=[wages],
        tax=TAX | {"contribution_limit": 23_000},
    )
    household = household_of(plan)
    opening = household.holdings_with(np.array([plan.wealth]))
    for draw, contribution in ((-50_000, 23_000), (-4000, 4000), (0, 0), (5000, 0)):
        action = Action(50_000, deferred_draw=draw)
        after = decide(household, lambda state, action=action: action, 0, np.zeros(1, int), opening).holdings
        assert after.partner_deferred == pytest.approx(100_000 + contribution)
        assert after.deferred - after.partner_deferred == pytest.approx(237_000 - 237_000 / 23.7)

    class Contributing(PlanPolicy):
        def act(self, *_):
            return Action(50_000, deferred_draw=-23_000)

    policy = Contributing()
    policy.household = household
    told = " ".join(_moves(plan, policy.actions()))
    assert "Put 23,000 into the earner's tax-deferred account. Take 10,000 from the other's" in told


def test_a_much_younger_survivor_can_be_asked_about(riskpath, tmp_path):
    plan = Plan(age=110, sex="male", wealth=5e5, partner={"age": 95, "sex": "female"})
    advice = retire.learn(plan, rounds=1)
    retire.save_policy(advice, tmp_path / "model")
    answer = riskpath("retire", "spend", tmp_path / "model", "--age", "122", "--alive", "partner", "--json").json
    assert answer["spend"] == pytest.approx(advice.spend(122, alive="partner"))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: retire.evaluate(COUPLE, lambda state: None), "gave no spending"),
        (lambda: retire.evaluate(COUPLE, lambda state: Action(1000, annuity_purchase=1e5)), r"no \[annuity\]"),
        (lambda: retire.lookup_table(lambda state: 1000), "has no plan"),
        (lambda: retire.solve(COUPLE)(State(70, 1e5, status=5)), "from 0 to 2"),
    ],
)
def test_a_policy_or_question_that_makes_no_sense_is_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask()

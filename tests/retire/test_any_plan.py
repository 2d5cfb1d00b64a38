"""Every entry point takes any plan, and a user's own rule can be scored on any household."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import CHOICE, gompertz_p

from riskpath import InputError, retire
from riskpath.report.advice import standing
from riskpath.retire import Action, Plan
from riskpath.retire.scoring.comparison import score_policies
from riskpath.retire.scoring.evaluation import Evaluator

PARTNER = {"age": 84, "mortality": {"mode": 91, "dispersion": 8}}
PENSION = {"amount": 20_000, "owner": "self", "survivor_share": 0.5, "indexed": True}
SINGLE = Plan(age=88, wealth=5e5, income=20_000, market=CHOICE)
COUPLE = SINGLE.replace(partner=PARTNER, income=PENSION)
TAXED_COUPLE = Plan(
    age=88,
    partner=PARTNER | {"accounts": {"deferred": 2e5}},
    accounts={"deferred": 3e5},
    income=PENSION,
    tax={"brackets": [(25_000, 0.3)]},
    market=CHOICE,
)
SOLVABLE = [
    SINGLE,
    SINGLE.replace(essential=1000),
    SINGLE.replace(income=[{"start": {88: 20_000, 90: 30_000}}]),
    COUPLE,
    COUPLE.replace(annuity={"rate": 0.02}, subsistence=5000),
    TAXED_COUPLE.replace(tax={"brackets": [(0, 0.2)], "required_distributions": "irs"}),
]


def my_rule(state):
    return Action(0.9 * state.income + np.where(state.status == 0, 0.08, 0.06) * state.wealth, stock_share=0.5)


def test_a_users_rule_for_a_taxed_couple_against_a_simulation_that_draws_deaths():
    random, count = np.random.default_rng(0), 400_000
    yours, partners = np.pad(gompertz_p(88), (0, 4)), gompertz_p(84, 91, 8)
    you, partner, wealth = np.ones(count, bool), np.ones(count, bool), np.full(count, 5e5)
    log_sd, utility, weight = np.sqrt(np.log1p((0.18 / 1.06) ** 2)), 0.0, 0.0
    for p, q in zip(yours, partners, strict=True):
        income, both = np.where(you, 20_000, 10_000), you & partner
        spending = 0.9 * income + np.where(both, 0.08, 0.06) * wealth
        counts_for = (you | partner) * np.where(both, 1, 0.7**3)
        utility, weight = utility + counts_for @ spending**-2.0, weight + counts_for.sum()
        before_tax = spending + np.maximum(spending - 25_000, 0) * 0.3 / 0.7
        stocks = 1.06 * np.exp(log_sd * random.standard_normal(count) - log_sd**2 / 2)
        wealth = (wealth + income - before_tax) * (stocks + 1.01) / 2
        you, partner = you & (random.random(count) < p), partner & (random.random(count) < q)
    score = retire.compare(TAXED_COUPLE, {"mine": my_rule})["mine"]
    assert score.certainty_equivalent == pytest.approx((utility / weight) ** -0.5, rel=0.003)
    assert (score.spend_now, score.efficiency) == (58_000, None)
    assert 0 < score.standard_error < 0.002 * score.certainty_equivalent


def test_a_users_rule_sees_the_accounts_and_can_convert():
    def convert(state):
        assert state.wealth == pytest.approx(state.holdings.deferred + state.holdings.tax_free + state.holdings.taxable)
        return my_rule(state)._replace(deferred_draw=state.holdings.deferred, converted_share=1)

    comparison = retire.compare(TAXED_COUPLE, {"mine": my_rule, "all at once": convert})
    assert 0 < comparison["mine"].cost_per_year < comparison["all at once"].cost_per_year


@pytest.mark.parametrize("plan", SOLVABLE)
def test_every_entry_point_takes_it(plan):
    best = retire.solve(plan)
    comparison = retire.compare(plan, {"mine": my_rule, "again": lambda state: best(state), **retire.rules(plan)})
    assert comparison["again"].efficiency == pytest.approx(1, abs=1e-4)
    assert 0.5 < comparison["mine"].efficiency < 1
    assert retire.evaluate(plan, my_rule).value == pytest.approx(comparison["mine"].certainty_equivalent, rel=0.005)
    assert best.spend() in retire.lookup_table(best)["spending"]
    assert retire.advise(plan).summary().keys() == retire.advise(SINGLE).summary().keys()


def test_learned_advice_has_the_same_keys():
    learned = retire.learn(SINGLE.replace(age=110), "explore", rounds=1)
    assert learned.summary().keys() == retire.advise(COUPLE).summary().keys()


def test_a_plan_that_cannot_be_taken_is_told_why():
    with pytest.raises(InputError, match="no exact optimum, with progressive tax"):
        retire.solve(TAXED_COUPLE)
    with pytest.raises(InputError, match="explore keeps a table by age and wealth"):
        retire.learn(COUPLE, "explore")
    with pytest.raises(InputError, match="spending at age 88 must be one number, or one for each"):
        retire.compare(COUPLE, {"mine": lambda state: np.ones(3)})


def test_an_optimum_that_is_wrong_is_shown_up_and_not_hidden():
    learned = retire.learn(SINGLE.replace(age=105), "explore", rounds=4)
    assert not learned.passes_optimum
    wrong = replace(learned.optimum, certainty_equivalent=0.98 * learned.optimum.certainty_equivalent)
    score = score_policies(Evaluator(learned.household), {"learned": learned}, wrong)["learned"]
    assert score.efficiency == pytest.approx(learned.efficiency / 0.98)
    assert score.cost_per_year < 0

    misled = replace(learned)
    vars(misled)["optimum"] = wrong
    assert misled.efficiency == score.efficiency
    assert "BEATS THE OPTIMUM" in standing(misled)[0]


def test_the_names_of_the_first_release():
    advice = retire.advise(COUPLE)
    assert isinstance(advice, retire.HouseholdAdvice)
    assert isinstance(advice.policy, retire.Optimum)
    assert advice(retire.State(90, np.array([4e5]))).spending == advice.policy.spend(90, 4e5)

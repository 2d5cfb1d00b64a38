import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CHOICE, gompertz_p, lognormal_moment

from riskpath import InputError, retire
from riskpath.retire import Action, Plan


@pytest.mark.parametrize("aversion", [0.5, 3, 8])
def test_a_fixed_rate_against_its_closed_form(aversion):
    power, alive = 1 - aversion, np.cumprod([1, *gompertz_p(60)[:-1]])
    felt = (0.03e6 * 0.97 ** np.arange(61)) ** power * lognormal_moment(0.04, 0.12, power) ** np.arange(61)
    worth = retire.evaluate(Plan(age=60, wealth=1e6, risk_aversion=aversion), lambda state: 0.03 * state.wealth)
    assert worth == (pytest.approx((alive @ felt / alive.sum()) ** (1 / power), rel=1e-4), 0)


def test_a_glide_path_against_plain_simulation():
    def policy(state):
        return Action(20_000 + 0.05 * state.wealth, (120 - state.age) / 70)

    random, wealth, total = np.random.default_rng(0), np.full(100_000, 1e6), 0
    alive, log_sd = np.cumprod([1, *gompertz_p(60)[:-1]]), np.sqrt(np.log1p((0.18 / 1.06) ** 2))
    for year, chance in enumerate(alive):
        total += chance * np.mean((20_000 + 0.05 * wealth) ** -2)
        stocks = 1.06 * np.exp(log_sd * random.standard_normal(len(wealth)) - log_sd**2 / 2)
        wealth *= 0.95 * (1.01 + (60 - year) / 70 * (stocks - 1.01))
    worth = retire.evaluate(Plan(age=60, wealth=1e6, income=20_000, market=CHOICE), policy)
    assert worth.value == pytest.approx((total / alive.sum()) ** -0.5, rel=2e-3)


@pytest.mark.parametrize("keys", [{"risk_aversion": 1}, {"risk_aversion": 8, "income": 2000}, {"bequest": 5}])
def test_simulation_agrees_with_quadrature_within_its_stated_error(keys):
    plan = Plan(age=60, wealth=1e6, **keys)
    best = retire.solve(plan)
    worth = retire.evaluate(plan, lambda state: best(state)._replace(memory=state.wealth))
    assert 0 < worth.standard_error < 0.005 * worth.value
    assert abs(worth.value - best.certainty_equivalent) < 4 * worth.standard_error


@settings(max_examples=15)
@given(st.floats(0.8, 1.2), st.floats(-0.2, 0.2), st.floats(0.5, 8), st.sampled_from([0, 15_000]))
def test_no_change_to_the_optimum_improves_it(spending, share, aversion, floor):
    plan = Plan(age=85, wealth=3e5, income=10_000, risk_aversion=aversion, market=CHOICE, subsistence=floor)
    best = retire.solve(plan)

    def changed(state):
        action = best(state)
        return Action(action.spending * spending, action.stock_share + share)

    assert retire.evaluate(plan, changed).value <= best.certainty_equivalent * (1 + 2e-5)


def test_spending_that_can_fall_to_nothing_has_no_score_however_rare():
    plan = Plan(age=60, wealth=1e6)
    score = retire.compare(plan, {"frugal": lambda state: Action(4_000)})["frugal"]
    assert score.outcomes.ruin_probability < 1e-4
    assert (score.efficiency, score.certainty_equivalent) == (None, None)


def test_level_spending_that_cannot_fail_is_worth_itself():
    plan = Plan(age=60, wealth=1e6, market={"mean": 0.05, "sd": 0})
    assert retire.evaluate(plan, lambda state: Action(40_000)).value == pytest.approx(40_000)


def test_a_policy_cannot_borrow_or_answer_with_nan():
    plan = Plan(age=60, wealth=0, income=20_000)
    assert retire.evaluate(plan, lambda state: Action(1e9)).value == pytest.approx(20_000)
    with pytest.raises(InputError, match="not a number"):
        retire.evaluate(plan, lambda state: state.wealth * np.nan)


def test_policies_meet_the_same_markets():
    plan = retire.example()
    rule = retire.rules(plan)["guardrails"]
    comparison = retire.compare(plan, {"one": rule, "other": rule}, seed=3)
    assert comparison["one"].summary() == comparison["other"].summary()
    assert comparison["one"].summary() != retire.compare(plan, {"one": rule}, seed=4)["one"].summary()

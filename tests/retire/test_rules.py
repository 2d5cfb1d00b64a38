import numpy as np
import pytest
from oracles import gompertz_p

from riskpath import retire
from riskpath.life import Mortality
from riskpath.retire import Plan, State
from riskpath.retire.policies.ruin import lifetime_ruin, rates_for_ruin

LIFE = Mortality(mode=88, dispersion=10).life_table(65)


@pytest.mark.parametrize(("sd", "rate", "expected"), [(0.2, 0.05, 0.358), (0.2, 0.04, 0.246), (0.15, 0.04, 0.204)])
def test_lifetime_ruin(sd, rate, expected):
    wealth, ruin = lifetime_ruin(LIFE, 0.02, sd)
    assert np.interp(1 / rate, wealth, ruin[0]) == pytest.approx(expected, abs=6e-4)
    assert rates_for_ruin(LIFE, 0.02, sd, expected)[0] == pytest.approx(rate, rel=3e-3)


def test_riskless_ruin_is_outliving_an_annuity_certain():
    years = 10 * np.log(1 - np.log(0.2) / np.exp((65 - 88) / 10))
    assert rates_for_ruin(LIFE, 0.02, 0, 0.2)[0] == pytest.approx(0.02 / -np.expm1(-0.02 * years), rel=3e-3)


@pytest.mark.parametrize("aversion", [1, 3])
def test_first_year_withdrawals(aversion):
    horizon = np.cumprod(gompertz_p(60)).sum() + 0.5
    merton = -(1 - aversion) * (0.04 - aversion * 0.12**2 / 2) / aversion
    expected = {
        "merton": merton / (1 - np.exp(-merton * horizon)) if merton else 1 / horizon,
        "rmd": 1 / horizon,
        "pmt": 0.04 / 1.04 / (1 - 1.04**-horizon),
        "rh40": 0.03,
        "four_percent": 0.04,
        "guardrails": 0.05,
    }
    rules = retire.rules(Plan(age=60, wealth=1e6, income=20_000, risk_aversion=aversion))
    assert {name: (rules[name].spend() - 20_000) / 1e6 for name in expected} == pytest.approx(expected)


def test_the_four_percent_rule_ignores_the_market_until_the_money_is_gone():
    rule = retire.rules(Plan(age=60, wealth=1e6, income=10_000))["four_percent"]
    assert rule.spend(80, [0, 15_000, 5e5, 5e6]).tolist() == [10_000, 25_000, 50_000, 50_000]


def test_guardrails():
    rule = retire.rules(Plan(age=60, wealth=1e6))["guardrails"]
    action = rule(State(61, np.array([8e5, 9e5, 1.2e6, 1.3e6]), np.full(4, 50_000.0)))
    assert action.spending == pytest.approx([45_000, 50_000, 50_000, 55_000])


@pytest.mark.parametrize(("wealth", "expected"), [(1e6, 20_000 + 0.04 * 850_000), (100_000, 10_000)])
def test_a_future_pension_and_an_expense_are_set_aside_first(wealth, expected):
    flows = {"income": {"amount": 20_000, "from_age": 65}, "expense": {"amount": 50_000, "age": 62}}
    plan = Plan(age=60, wealth=wealth, market={"mean": 0, "sd": 0}, **flows)
    rule = retire.rules(plan)["four_percent"]
    spending = retire.compare(plan, {"rule": rule})["rule"].outcomes.spending[2]
    assert spending[:5] == pytest.approx([expected] * 5)
    assert spending[5] == pytest.approx(max(expected, 20_000))


def test_only_rules_that_can_leave_nothing_lack_a_score():
    scores = retire.compare(Plan(age=60, wealth=1e6, risk_aversion=1)).scores
    assert {name for name, score in scores.items() if score.efficiency is None} == {
        "rh40",
        "four_percent",
        "guardrails",
    }
    assert 0.99 < scores["rmd"].efficiency < 1
    ruin = retire.check(Plan(age=60, wealth=1e6), 40_000).ruin_probability
    # Spending is short a year before it is nothing.
    assert 0.8 * ruin < scores["four_percent"].outcomes.ruin_probability < ruin

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import BLEND, CHOICE, brute_force, divisors, gompertz_p, lognormal_moment, lognormal_outcomes
from scipy.optimize import minimize, minimize_scalar

from riskpath import InputError, retire
from riskpath.retire import Plan

WITHIN = 5e-4


@pytest.mark.parametrize(
    ("market", "pension", "aversion", "spending", "share"),
    [
        (BLEND, 0, 1, [40_389, 60_567, 102_128, 195_547], None),
        (BLEND, 0, 2, [40_291, 54_037, 80_473, 136_691], None),
        (BLEND, 0, 3, [36_891, 47_994, 68_568, 110_804], None),
        (BLEND, 20_000, 2, [63_095, 80_141, 111_739, 175_893], None),
        (BLEND, 20_000, 3, [62_479, 76_086, 100_688, 149_349], None),
        (CHOICE, 0, 3, [38_597, 49_697, 70_295, 112_571], 0.567),
        (CHOICE, 20_000, 3, [64_676, 78_056, 102_427, 150_871], 0.894),
    ],
)
def test_against_hark_on_fine_grids(market, pension, aversion, spending, share):
    best = retire.solve(Plan(age=60, wealth=1e6, income=pension, risk_aversion=aversion, market=market))
    assert [best.spend(age) for age in (60, 70, 80, 90)] == pytest.approx(spending, rel=1e-4)
    assert best.stock_share() == (share and pytest.approx(share, abs=1e-3))


@given(
    age=st.integers(20, 119),
    aversion=st.floats(0.2, 20) | st.sampled_from([1, 1 + 1e-9, 0.9995]),
    mean=st.floats(-0.02, 0.08),
    sd=st.floats(0, 0.2),
    impatience=st.floats(-0.01, 0.06),
    fee=st.floats(0, 0.02),
    bequest=st.sampled_from([0, 0.5, 20]),
    wealth=st.floats(1, 1e12),
)
def test_the_closed_form_without_income(age, aversion, mean, sd, impatience, fee, bequest, wealth):
    market = {"mean": mean, "sd": sd, "fee": fee}
    plan = Plan(
        age=age,
        wealth=wealth,
        risk_aversion=aversion,
        time_preference=impatience,
        bequest=bequest,
        market=market,
    )
    moment = lognormal_moment(mean, sd, 1 - aversion) * (1 - fee) ** (1 - aversion)
    expected = wealth / divisors(gompertz_p(age), aversion, moment, 1 / (1 + impatience), bequest)
    assert list(retire.solve(plan).spend_by_age().values()) == pytest.approx(expected, rel=WITHIN)


@pytest.mark.parametrize("aversion", [0.05, 50])
def test_the_ends_of_the_range_of_risk_aversion(aversion):
    best = retire.solve(Plan(age=60, wealth=1e6, risk_aversion=aversion, market={"mean": 0.03, "sd": 0.05}))
    expected = 1e6 / divisors(gompertz_p(60), aversion, lognormal_moment(0.03, 0.05, 1 - aversion))[0]
    assert best.spend() == pytest.approx(expected, rel=WITHIN)


def test_the_certainty_equivalent():
    p = gompertz_p(60)
    divisor = divisors(p, 3, lognormal_moment(0.04, 0.12, -2))[0]
    expected = 1e6 * (divisor**3 / (1 + np.cumprod(p).sum())) ** -0.5
    assert retire.solve(Plan(age=60, wealth=1e6)).certainty_equivalent == pytest.approx(expected, rel=1e-5)


def test_normal_returns():
    shocks, weights = np.polynomial.hermite_e.hermegauss(9)
    moment = weights @ (1.04 + 0.12 * shocks) ** -2 / weights.sum()
    best = retire.solve(Plan(age=60, wealth=1e6, market=BLEND | {"distribution": "normal"}))
    assert best.spend() == pytest.approx(1e6 / divisors(gompertz_p(60), 3, moment)[0], rel=WITHIN)


@pytest.mark.parametrize("aversion", [2, 8])
def test_a_history_of_two_risky_assets(aversion):
    plan = Plan(age=65, wealth=1e6, risk_aversion=aversion, market={"history": "builtin"})
    stocks, bonds = plan.market.history.gross()
    mix = minimize_scalar(lambda share: np.mean((bonds + share * (stocks - bonds)) ** (1 - aversion)), bounds=(0, 1))
    best = retire.solve(plan)
    assert best.stock_share() == pytest.approx(mix.x, abs=2e-3)
    assert best.spend() == pytest.approx(1e6 / divisors(gompertz_p(65), aversion, mix.fun)[0], rel=WITHIN)


@pytest.mark.parametrize(
    "flows",
    [
        {"income": [{"amount": 30, "from_age": 87}]},
        {"income": [{"amount": 200, "to_age": 82}, {"amount": 10}]},
        {"income": [{"amount": 20}, {"amount": 300, "age": 90}], "expense": [{"amount": 5, "to_age": 85}]},
        {"income": [{"amount": 20}], "expense": [{"amount": 90, "age": 84}]},
    ],
    ids=["deferred", "stopping", "windfall", "large expense"],
)
def test_riskless_plans_against_a_general_optimiser(flows):
    mortality = {"q": [*np.linspace(0.03, 0.3, 15), 1], "first_age": 80}
    plan = Plan(age=80, wealth=100, market={"mean": 0.02, "sd": 0}, mortality=mortality, **flows)
    ages, net = np.arange(80, 96), np.zeros(16)
    for sign, key in ((1, "income"), (-1, "expense")):
        for flow in flows.get(key, []):
            first, last = flow.get("age", flow.get("from_age", 0)), flow.get("age", flow.get("to_age", 120))
            net += sign * flow["amount"] * ((ages >= first) & (ages <= last))
    alive, discount = np.cumprod([1, *(1 - np.array(mortality["q"][:-1]))]), 1.02 ** -np.arange(16)
    found = minimize(
        lambda spending: 1e4 * alive @ spending**-2,
        np.full(16, 5.0),
        bounds=[(1, None)] * 16,
        constraints={"type": "ineq", "fun": lambda spending: 100 + np.cumsum((net - spending) * discount)},
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    assert retire.solve(plan).spend() == pytest.approx(found.x[0], rel=WITHIN)


@pytest.mark.parametrize(
    ("wealth", "income", "choice"),
    [(60_000, 0, False), (300_000, 0, False), (200_000, 6_000, False), (150_000, 0, True)],
)
def test_a_subsistence_floor_against_brute_force(wealth, income, choice):
    plan = Plan(age=80, wealth=wealth, income=income, subsistence=15_000, market=CHOICE if choice else BLEND)
    if choice:
        portfolios = [1.01 + share * (lognormal_outcomes(0.06, 0.18, 60) - 1.01) for share in np.linspace(0, 1, 11)]
    else:
        portfolios = [lognormal_outcomes(0.04, 0.12, 150)]
    spending, level = brute_force(80, wealth, 3, portfolios, income=income, floor=15_000)
    best = retire.solve(plan)
    assert best.spend() == pytest.approx(spending, rel=0.01)
    assert best.certainty_equivalent == pytest.approx(level, rel=WITHIN)
    assert best.spend() > 1.1 * retire.solve(plan.without_help()).spend()


def test_even_the_bold_do_not_plan_to_skip_an_expense():
    plan = Plan(age=60, wealth=1e6, income=20_000, risk_aversion=1, expense=[{"amount": 500_000, "age": 80}])
    assert retire.compare(plan, {"optimal": retire.solve(plan)})["optimal"].outcomes.unpaid_probability < 0.01


@settings(max_examples=15)
@given(
    age=st.integers(40, 90),
    wealth=st.floats(1e3, 4e7),
    aversion=st.floats(0.5, 10),
    wait=st.integers(0, 25),
    market=st.sampled_from([BLEND, CHOICE, {"mean": 0.02, "sd": 0}, {"history": "builtin"}]),
)
def test_default_grids_need_no_tuning(age, wealth, aversion, wait, market):
    plan = Plan(
        age=age,
        wealth=wealth,
        risk_aversion=aversion,
        market=market,
        income={"amount": 2e4, "from_age": age + wait},
    )
    best, finer = retire.solve(plan), retire.solve(plan, refinement=3)
    assert best.spend() == pytest.approx(finer.spend(), rel=WITHIN)
    assert np.all(np.diff(best.spend(age, wealth * np.geomspace(0.01, 1000, 50))) > 0)


def test_questions_outside_the_plan():
    best = retire.solve(Plan(age=60, wealth=1e6))
    with pytest.raises(InputError, match="age: 59 is not one of the plan's ages"):
        best.spend(59)
    with pytest.raises(InputError, match="wealth: must be a number"):
        best.spend(70, -1)


def test_the_last_year_spends_everything():
    assert retire.solve(Plan(age=120, wealth=100, income=10)).spend() == 110


@pytest.mark.parametrize("market", [BLEND, CHOICE])
def test_a_mortgage_without_income_costs_about_its_present_value(market):
    plan = Plan(age=65, wealth=1e6, market=market, expense={"amount": 10_000, "to_age": 80})
    best = retire.solve(plan)
    without = [retire.solve(plan.replace(expense=[], wealth=wealth)).spend() for wealth in (800_000, 900_000)]
    assert without[0] < best.spend() < without[1]
    assert retire.evaluate(plan, best).value == pytest.approx(best.certainty_equivalent, rel=1e-3)


def test_lifelong_care_under_log_utility_and_below():
    plan = Plan(age=85, wealth=4e5, income=25_000, risk_aversion=1, expense={"amount": 60_000, "from_age": 92})
    best = retire.solve(plan)
    assert best.spend(95, 80_000) > 1000
    for factor in (0.97, 1.03):
        changed = retire.evaluate(plan, lambda state, factor=factor: best(state).spending * factor)
        assert changed.value < best.certainty_equivalent
    with pytest.raises(InputError, match="risk_aversion: must be at least 1"):
        retire.solve(plan.replace(risk_aversion=0.5))


def test_lifelong_care_without_income_is_saved_for():
    plan = Plan(age=65, wealth=1e6, market=CHOICE, expense={"amount": 40_000, "from_age": 88})
    best = retire.solve(plan)
    assert 10_000 < best.spend() < 0.8 * retire.solve(plan.replace(expense=[])).spend()
    assert best.spend() == pytest.approx(retire.solve(plan, refinement=2).spend(), rel=0.005)

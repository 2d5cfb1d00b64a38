import numpy as np
import pytest
from oracles import CHOICE, gompertz_p

from riskpath import InputWarning, retire
from riskpath.market import History, read_history
from riskpath.retire import Plan


@pytest.mark.parametrize("floor", [0, 50_000])
def test_riskless_ruin_is_living_to_the_first_short_year_and_help_does_not_pay(floor):
    plan = Plan(age=60, wealth=1e6, income=10_000, subsistence=floor, market={"mean": 0, "sd": 0})
    result = retire.check(plan, 50_000)
    assert result.ruin_probability == pytest.approx(np.prod(gompertz_p(60)[:25]))
    assert (result.run_out_age(), result.spending_when_short) == (85, pytest.approx(10_000))


def test_against_a_simulation_that_draws_deaths():
    random, count = np.random.default_rng(1), 200_000
    wealth, alive, ruined = np.full(count, 1e6), np.ones(count, bool), np.zeros(count, bool)
    log_sd = np.sqrt(np.log1p((0.18 / 1.06) ** 2))
    for p in gompertz_p(60):
        ruined |= alive & (wealth < 45_000)
        stocks = 1.06 * np.exp(log_sd * random.standard_normal(count) - log_sd**2 / 2)
        wealth = np.maximum(wealth - 45_000, 0) * (0.4 * stocks + 0.6 * 1.01)
        alive &= random.random(count) < p
    result = retire.check(Plan(age=60, wealth=1e6, market=CHOICE), 45_000, stock_share=0.4)
    assert result.standard_error < 1e-3
    assert result.ruin_probability == pytest.approx(ruined.mean(), abs=0.004)


def test_the_ends():
    plan = Plan(age=60, wealth=1000, income=20_000)
    assert retire.check(plan, 20_000).summary()["run_out_age"] is None
    assert retire.check(plan, 20_000).ruin_probability == 0
    assert retire.check(plan, 21_001).ruin_probability == 1


def test_an_expense_comes_on_top_of_spending():
    plan = Plan(
        age=60,
        wealth=100_000,
        income=20_000,
        market={"mean": 0, "sd": 0},
        expense={"amount": 95_000, "age": 70},
    )
    assert retire.check(plan, 20_500).run_out_age() == 70


def test_a_rate_typed_for_an_amount_is_pointed_out():
    with pytest.warns(InputWarning, match="an amount a year, not a rate"):
        retire.check(Plan(age=90, wealth=1e6), "4%")


def test_replay_counts_complete_windows_only():
    history = History(first_year=2000, stocks=[-0.5] + [0] * 11)
    replay = retire.check(Plan(age=60, wealth=1000), 100, history=history, years=10).replay
    assert (replay.start_years, replay.run_out_age) == (range(2000, 2003), [65, None, None])
    assert replay.safe_spending == pytest.approx([1000 / 19, 100, 100])
    none = retire.check(Plan(age=60, wealth=1000), 100, history=history, years=13).replay.summary()
    assert (none["windows"], none["worst_start_year"]) == (0, None)


def test_four_percent_on_shillers_data(real_data):
    history = read_history(real_data / "returns/shiller_annual_real_1871_2022.csv", from_year=1926, to_year=1995)
    plan = Plan(age=65, wealth=1e6, market={"history": history, "stock_share": 0.5})
    replay = retire.check(plan, 40_000, years=30).replay.summary()
    assert (replay["held"], replay["windows"], replay["worst_start_year"]) == (38, 41, 1966)
    assert replay["worst_safe_spending"] == pytest.approx(36_900, abs=50)

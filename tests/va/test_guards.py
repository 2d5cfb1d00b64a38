"""Results do not depend on what should not matter, and what cannot be computed is refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputError, proxy, va
from riskpath.market.hull_white import Generator
from riskpath.market.shocks import Shocks

BASIS = va.example_basis().replace(step="year")
PUT = pd.DataFrame([{"policy_id": "A", "age": 60, "sex": "M", "account_value": 100, "gmab": 150, "term_years": 10}])
FOR_LIFE = PUT.assign(policy_id="B", gmab=None, term_years=None, gmwb=100, withdrawal=5, lifetime=True)


@given(
    st.sampled_from([1, 0.25, 1 / 12]),
    st.integers(1, 130),
    st.integers(0, 900),
    st.integers(1, 300),
    st.integers(0, 300),
    st.booleans(),
)
def test_a_longer_and_larger_set_begins_with_a_smaller_one(length, steps, more_steps, count, more_paths, real_world):
    sizes = ((steps, count), (steps + min(more_steps, int(90 / length)), count + more_paths))
    small, large = (va.gather(Generator(BASIS.market, length, *size, seed=7, real_world=real_world)) for size in sizes)
    assert np.array_equal(small.growth, large.growth[:steps, :, :count])
    assert np.array_equal(small.short_rate, large.short_rate[:steps, :count])


def test_shocks_are_independent_unit_normals():
    shocks = Shocks(2**15, 25, 2, [10, 5, 20, 2, 15], seed=1, batches=32)
    paths = range(2**15)
    draws = np.vstack([*shocks.increments(paths), shocks.residuals(paths)])
    assert np.abs(draws @ draws.T / len(paths) - np.eye(len(draws))).max() < 5 * np.sqrt(2 / len(paths))


def test_adding_a_policy_moves_the_total_by_its_own_value():
    block = va.sample(40)
    short = pd.DataFrame(block).assign(term_years=5)
    values = [va.value(each, BASIS).value for each in (short, FOR_LIFE, pd.concat([short, FOR_LIFE]))]
    assert values[0] + values[1] == pytest.approx(values[2], rel=1e-12)


@pytest.mark.parametrize("change", [{"outer": 32, "inner": 16}, {"seed": 1}, {"years": [2]}])
def test_a_checkpoint_never_answers_for_another_nested_run(tmp_path, change):
    def run(folder, **options):
        sizes = {"outer": 64, "inner": 8, "years": [1]} | options
        return proxy.brute_force(PUT, BASIS, level=None, workers=va.Workers(checkpoint=folder), **sizes).values

    run(tmp_path)
    assert np.array_equal(run(tmp_path), run(None))
    if "years" in change:
        # Its first runs are the same ones, and are rightly reused.
        assert np.array_equal(run(tmp_path, **change), run(None, **change))
    else:
        with pytest.raises(InputError, match="other inputs"):
            run(tmp_path, **change)


def test_a_checkpoint_knows_every_scenario_and_fund(tmp_path):
    table = pd.DataFrame(va.gather(va.scenarios(BASIS.replace(years=10), 200)).table())
    last_changed = table.assign(equity_return=table.equity_return + 0.01 * (table.index == len(table) - 1))
    swapped = table.rename(columns={"equity_return": "bond_return", "bond_return": "equity_return"})
    basis = BASIS.replace(scenarios={"step": "year"})
    va.reserve(PUT, basis, scenarios=table, workers=va.Workers(checkpoint=tmp_path))
    for other in (last_changed, swapped):
        with pytest.raises(InputError, match="other inputs"):
            va.reserve(PUT, basis, scenarios=other, workers=va.Workers(checkpoint=tmp_path))


@pytest.mark.parametrize("volatility", [0, 0.005])
def test_least_squares_when_real_and_risk_neutral_paths_never_meet(volatility):
    basis = va.Basis(step="year", mortality="none", market={"rate": 0.03, "equity_volatility": volatility})
    result = proxy.least_squares(PUT.assign(gmab=200), basis, runs=4096)

    # The guarantee is sure to be paid, so it is worth its discounted amount less the account.
    def value(year, growth):
        return 200 * np.exp(-0.03 * (10 - year)) - 100 * np.exp(growth * year)

    assert result.value == pytest.approx(value(0, 0), rel=0.001)
    assert result.values.mean(axis=1) == pytest.approx([value(year, 0.07) for year in (1, 3, 5)], rel=0.002)
    assert result.value_at_risk(0.5).value == pytest.approx(np.exp(-0.03) * value(1, 0.07) - value(0, 0), rel=0.02)


@pytest.mark.parametrize("job", [va.value, va.reserve, va.greeks, va.explain, proxy.least_squares])
@pytest.mark.parametrize("age", [0, 60])
def test_rates_too_wild_to_simulate_are_refused(job, age):
    basis = va.Basis(step="year", market={"rate": 0.03, "rate_volatility": 0.05, "mean_reversion": 0})
    with pytest.raises(InputError, match=r"rate_volatility: 0\.05, .* too widely to simulate"):
        job(FOR_LIFE.assign(age=age), basis)


@pytest.mark.parametrize(("policy", "volatility"), [(PUT, 0.05), (FOR_LIFE.assign(age=50), 0.01)])
def test_volatile_rates_are_valued_where_the_paths_reach_far_enough(policy, volatility):
    basis = va.Basis(step="year", market={"rate": 0.03, "rate_volatility": volatility, "mean_reversion": 0})
    # With an empty account the payments are certain, so their value does not depend on volatility.
    result = va.value(policy.assign(account_value=0), basis, paths=2**14)
    certain = va.value(policy.assign(account_value=0), basis.with_market(rate_volatility=0), paths=1)
    assert result.value == pytest.approx(certain.value, rel=0.01)


def test_amounts_that_overflow_are_refused():
    table = pd.DataFrame({"scenario": 1, "step": range(1, 721), "equity_return": [20, 0.5, 20, 0.5, 0.5] * 144})
    basis = BASIS.replace(step="month", years=60, scenarios={"step": "month"})
    with pytest.raises(InputError, match="too large to hold"):
        va.reserve(FOR_LIFE, basis, scenarios=table.assign(short_rate=0.03))


def test_the_martingale_test_keeps_no_figure_for_each_scenario():
    scenarios = va.scenarios(BASIS.replace(years=50), 2**16)
    tracemalloc.start()
    va.martingale_test(scenarios)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 50 * scenarios.count / 2


def test_least_squares_limits_runs_and_dates_together():
    with pytest.raises(InputError, match="runs: must be from 64 to 400,000"):
        proxy.least_squares(FOR_LIFE, BASIS, years=range(1, 51), outer=2, runs=1_000_000)


@pytest.mark.parametrize("command", ["value", "reserve", "greeks", "fair-fee"])
@pytest.mark.parametrize(("volatility", "said"), [(0, True), (0.01, False)])
def test_a_headline_says_when_rates_are_held_certain(riskpath, write, command, volatility, said):
    policies = write("policies.csv", FOR_LIFE.to_csv(index=False))
    basis = write("basis.toml", f'step = "year"\nmarket = {{ rate = 0.03, rate_volatility = {volatility} }}')
    headline = " ".join(riskpath("va", command, policies, "--basis", basis, "--paths", 64).out.split()[:40])
    assert ("interest rates held certain" in headline) == said


@pytest.mark.parametrize("command", ["value --per-policy", "reserve", "greeks", "fair-fee", "explain", "project"])
def test_one_path_has_an_unknown_error_and_is_no_fault(riskpath, write, tmp_path, command):
    policies = write("policies.csv", FOR_LIFE.to_csv(index=False))
    files = ("--out", tmp_path / "out.xlsx", "--report", tmp_path / "page.html")
    result = riskpath("va", *command.split(), policies, "--paths", 1, "--json", *files)
    assert result.code == 0, result.err
    assert result.json.get("standard_error") is None


def test_a_womans_mortality_law_is_not_improved_by_a_male_scale():
    law = {"mode": 88, "dispersion": 9, "base_year": 2020, "improvement": 2583}
    basis = BASIS.replace(mortality={"male": law, "female": law | {"mode": 91}})
    with pytest.raises(InputError, match="is not for a female life"):
        va.value(PUT.assign(sex="F"), basis, paths=1)

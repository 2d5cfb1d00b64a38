import tracemalloc

import numpy as np
import pandas as pd
import pytest
import slow_annuity
from hypothesis import given
from hypothesis import strategies as st

from riskpath import InputWarning, va
from riskpath.va import engine

pytestmark = pytest.mark.filterwarnings(
    "ignore:the horizon of", "ignore:.*(too few for the martingale|there is no rider|base of zero)"
)

BASIS = va.example_basis().replace(step="quarter")
EXPENSES = {"per_policy": 80, "inflation": 0.02, "of_account": 0.001}


def random_policy(random, name):
    def months(low, high):
        return random.integers(12 * low, 12 * high) / 12

    def maybe(value):
        return value if random.random() < 0.65 else None

    gmdb, gmab, gmwb = (maybe(random.uniform(60, 160)) for _ in range(3))
    lifetime = random.random() < 0.5
    weights = random.dirichlet([1, 1, 1]) if random.random() < 0.6 else random.permutation([1.0, 0, 0])
    return {
        "policy_id": name,
        "age": months(50, 90),
        "account_value": random.choice([0, 30, 100, 100]),
        "count": random.uniform(1, 3),
        "term_years": months(1, 14) if gmab else maybe(months(1, 14)),
        "duration_years": months(0, 5),
        "gmdb": gmdb,
        "gmab": gmab,
        "gmwb": gmwb,
        "withdrawal": gmwb and random.uniform(4, 9 if lifetime else 25),
        "withdrawal_rate": random.choice([0, 0.1]) if gmwb else 0,
        "withdrawal_start_years": random.choice([0, months(0, 5)]),
        "lifetime": lifetime,
        "gmwb_runs_down": random.random() < 0.3,
        "rollup_during_withdrawals": random.random() < 0.3,
        "base_fee": random.uniform(0, 0.02),
        "rider_fee": random.uniform(0.001, 0.03),
        "fee_on": random.choice(["account", "base"]),
        "rollup": random.choice([0, 0.05]),
        "gmdb_rollup": random.choice([0, 0.03]),
        "ratchet": random.random() < 0.5,
        "stop_age": random.choice([75, 85, 150]),
        **dict(zip(("equity", "bond", "cash"), weights, strict=True)),
    }


@given(st.integers(0, 10**6), st.sampled_from(["month", "quarter", "year"]), st.booleans())
def test_random_contracts_against_plain_python(seed, step, dynamic):
    random = np.random.default_rng(seed)
    policies = [random_policy(random, f"P{number}") for number in range(6)]
    lapse = {"rates": [0.02, 0, 0.2, 0.08], "dynamic": dynamic, "surrender_charges": [0.07, 0.05, 0.03]}
    market = {"rate": 0.02, "rate_volatility": 0.01, "equity_volatility": 0.25}
    basis = va.Basis(
        step=step, years=12, market=market, mortality={"mode": 88, "dispersion": 9}, lapse=lapse, expenses=EXPENSES
    )
    scenarios = va.gather(va.scenarios(basis, 2, seed=seed))
    result = va.project(pd.DataFrame(policies), basis, scenarios=scenarios, by="policy_id")
    values = va.value(pd.DataFrame(policies), basis, scenarios=scenarios).present_values
    for path in range(2):
        returns = [dict(zip(scenarios.funds, row, strict=True)) for row in scenarios.growth[:, :, path] - 1]
        slow = [slow_annuity.project(each, returns, basis.length, *lapse.values(), EXPENSES) for each in policies]
        expected = np.array([[[flows[name] for name in result.components] for flows in steps] for steps in slow])
        np.testing.assert_allclose(result.flows[..., path], expected[:, : result.flows.shape[1]], rtol=1e-9, atol=1e-9)
        net = expected[..., :3].sum(axis=(0, 2)) - expected[..., 3].sum(axis=0)
        assert values[path] == pytest.approx(net @ np.exp(-np.cumsum(scenarios.short_rate[:, path]) * basis.length))


def test_the_account_rolls_forward():
    block = va.sample_block(300, BASIS)
    result = va.project(block, BASIS, paths=130, accounts=True)
    flows = dict(zip(result.components, result.flows[0].transpose(1, 0, 2), strict=True))
    out = ("rider_fees", "base_fees", "paid_on_death", "withdrawals", "surrenders", "surrender_charges", "maturities")
    assert all(flows[name].sum() > 0 for name in out)
    start = block.terms["account_value"].sum()
    rolled = start + np.cumsum(flows["fund_growth"] - sum(flows[name] for name in out), axis=0)
    np.testing.assert_allclose(flows["account_value"], rolled, atol=1e-9 * start)
    assert flows["policies"][-1].max() < 1e-12


def test_threads_and_chunks_change_nothing(monkeypatch):
    block = va.sample_block(400, BASIS)
    whole = va.value(block, BASIS, paths=300).present_values
    monkeypatch.setattr(engine, "_STEPS_PER_CHUNK", 1e6)
    one, five = (va.value(block, BASIS, paths=300, workers=va.Workers(threads)).present_values for threads in (1, 5))
    assert one.tolist() == five.tolist()
    np.testing.assert_allclose(one, whole, rtol=1e-9)


def test_every_view_adds_up_to_the_same_value(monkeypatch):
    monkeypatch.setattr(engine, "_MOST_FLOWS_PER_CHUNK", 1e4)
    block = va.sample_block(50, BASIS)
    total, each = (va.value(block, BASIS, paths=200, per_policy=flag) for flag in (False, True))
    assert each.per_policy["value"].sum() == pytest.approx(total.value) == each.value
    assert each.per_policy["gmwb"].sum() == pytest.approx(total.components["gmwb"].value)
    explained = sum(va.explain(block, BASIS, name, 150, paths=200).present_value for name in block.ids)
    assert explained == pytest.approx(total.present_values[149])
    by_sex, whole = va.project(block, BASIS, paths=200, by="sex", mean=True), va.project(block, BASIS, paths=200)
    np.testing.assert_allclose(by_sex.flows.sum(axis=0)[..., 0], whole.flows[0].mean(axis=-1), atol=1e-6)


def test_an_auditor_can_follow_the_columns():
    policy = {
        "policy_id": "a",
        "age": 70,
        "sex": "F",
        "account_value": 100,
        "count": 2,
        "gmdb": 150,
        "gmwb": 120,
        "withdrawal": 20,
    }
    steps = pd.DataFrame(va.explain(pd.DataFrame([policy | {"rider_fee": 0.01}]), BASIS).steps)
    for column, expected in {
        "account_after_fees": "account_start * (1 + fund_return) - fees",
        "account_end": "account_after_fees - withdrawn",
        "policies_end": "policies_start - deaths - lapses_or_maturities",
        "total_rider_fees": "policies_start * fees",
    }.items():
        np.testing.assert_allclose(steps[column], steps.eval(expected), atol=1e-12)
    np.testing.assert_allclose(
        steps.total_gmdb, steps.deaths * (steps.gmdb_base - steps.account_after_fees).clip(0), atol=1e-12
    )
    assert (steps.withdrawn[0], steps.gmwb_base[1]) == pytest.approx((5, 115))


def test_memory_does_not_grow_with_scenarios():
    block, peaks = va.sample_block(500, BASIS), []
    for paths in (256, 256, 4096):
        tracemalloc.start()
        va.value(block, BASIS, paths=paths, workers=va.Workers(1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_progress_can_cancel():
    seen = []

    def stop(done, total, figures):
        seen.append((done, total))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        va.value(va.sample_block(10, BASIS), BASIS, paths=128_000, workers=va.Workers(progress=stop))
    assert seen == [(1, 1000)]


def test_a_horizon_that_cuts_off_guarantees_says_what_remains():
    policies = pd.DataFrame(
        {"policy_id": [1, 2, 3], "age": 60, "account_value": 100, "gmab": [120, 120, None], "term_years": [10, 5, 10]}
    )
    basis = va.Basis(years=5, market={"rate": 0.03, "equity_volatility": 0}, mortality="none", lapse={"rates": 0.1})
    with pytest.warns(InputWarning, match="cuts off live guarantees"):
        left = va.value(policies, basis, paths=1).record["in_force_at_horizon"]
    alive = 0.9**5
    assert left == pytest.approx(
        {
            "years": 5,
            "policies": alive,
            "account_value": alive * 100 * np.exp(0.15),
            "guarantee": alive * 120,
            "yearly_withdrawals": 0,
        }
    )


def test_lifetime_income_at_the_horizon_is_reported_though_its_base_is_gone():
    policy = {"policy_id": 1, "age": 60, "account_value": 0, "gmwb": 50, "withdrawal": 10, "lifetime": True}
    basis = va.Basis(years=8, market={"rate": 0.03}, mortality="none")
    result = va.value(pd.DataFrame([policy | {"gmwb_runs_down": True}]), basis, paths=1)
    left = result.record["in_force_at_horizon"]
    assert (left["guarantee"], left["yearly_withdrawals"]) == pytest.approx((0, 10))

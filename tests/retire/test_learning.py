from pathlib import Path

import numpy as np
import pytest
from oracles import BLEND, CHOICE

from riskpath import InputError, retire
from riskpath.retire import Plan, advice
from riskpath.retire.solver import optimum

STORED = Path(__file__).parent / "stored"
SHORT = Plan(age=100, wealth=2e5, income=20_000, market=CHOICE)


@pytest.mark.parametrize(
    ("age", "aversion", "times_pension", "from_age", "market"),
    [(40, 8, 2000, 40, BLEND), (40, 8, 10, 67, CHOICE), (40, 1, 2, 67, CHOICE), (85, 4, 2, 87, BLEND)],
)
@pytest.mark.slow
def test_direct_reaches_the_optimum_on_and_off_the_typical_path(age, aversion, times_pension, from_age, market):
    income = {"amount": 20_000, "from_age": from_age}
    plan = Plan(age=age, wealth=20_000 * times_pension, risk_aversion=aversion, income=income, market=market)
    learned, best = retire.learn(plan), retire.solve(plan)
    assert 0.9995 <= learned.efficiency <= 1
    assert learned.efficiencies()[0] < learned.efficiency
    assert learned.spend() == pytest.approx(best.spend(), rel=0.02)
    levels = plan.wealth * np.array([0.2, 1, 3])
    errors = np.abs([learned.spend(later, levels) / best.spend(later, levels) - 1 for later in range(age, 101, 5)])
    assert errors.mean() < 0.01
    # The largest lie at the kink just before a deferred pension, and vary with JAX's rounding.
    assert errors.max() < 0.08


def test_direct_with_a_bequest_an_expense_and_impatience():
    keys = {
        "bequest": 10,
        "bequest_threshold": 15_000,
        "time_preference": 0.03,
        "expense": {"amount": 6e4, "age": 88},
    }
    assert retire.learn(Plan(age=85, wealth=5e5, income=20_000, market=CHOICE, **keys)).efficiency >= 0.9995


def test_explore_on_the_articles_plan():
    plan = Plan(age=60, wealth=1e6, risk_aversion=1, market=BLEND | {"distribution": "normal"})
    learned = retire.learn(plan, "explore", rounds=6)
    assert learned.efficiencies()[0] < 0.97
    assert learned.efficiency >= 0.995
    assert learned.spend(90) == pytest.approx(195_547, rel=0.05)


def test_explore_learns_a_stock_share_beside_a_pension():
    learned = retire.learn(Plan(age=85, wealth=1e6, income=20_000, risk_aversion=6, market=CHOICE), "explore")
    assert learned.efficiency >= 0.995
    assert learned.stock_share() == pytest.approx(learned.optimum.stock_share(), abs=0.05)


@pytest.mark.parametrize("method", ["direct", "explore"])
def test_learning_never_consults_the_optimum(method, monkeypatch):
    monkeypatch.setattr(advice, "solve_household", pytest.fail)
    monkeypatch.setattr(optimum, "best_spending", pytest.fail)
    learned = retire.learn(SHORT, method, rounds=2)
    assert learned.curve[-1] > learned.curve[0]


@pytest.mark.parametrize("method", ["direct", "explore"])
def test_an_interrupted_run_resumes_to_the_same_policy(method, tmp_path):
    def interrupt(done, total, figures):
        if done == 2:
            raise KeyboardInterrupt

    checkpoint = tmp_path / "progress"
    with pytest.raises(KeyboardInterrupt):
        retire.learn(SHORT, method, rounds=3, checkpoint=checkpoint, progress=interrupt)
    with pytest.raises(InputError, match="a run with other inputs"):
        retire.learn(SHORT.replace(wealth=1), method, rounds=3, checkpoint=checkpoint)
    resumed, unbroken = (
        retire.learn(SHORT, method, rounds=3, checkpoint=checkpoint),
        retire.learn(SHORT, method, rounds=3),
    )
    assert resumed.resumed_at == 2
    assert (resumed.curve, resumed.spend_by_age()) == (unbroken.curve, unbroken.spend_by_age())
    assert retire.learn(SHORT, method, rounds=3, seed=1).spend() != unbroken.spend()


@pytest.mark.parametrize("method", ["direct", "explore"])
def test_a_saved_policy_answers_as_before(method, tmp_path):
    plan = SHORT.replace(sex="female", subsistence=25_000, market={"history": "builtin"})
    learned = retire.learn(plan, method, rounds=1)
    retire.save_policy(learned, tmp_path / "policy")
    loaded = retire.load_policy(tmp_path / "policy")
    assert loaded.stated_plan.model_dump() == plan.model_dump()
    assert (loaded.spend_by_age(), loaded.efficiency) == (learned.spend_by_age(), learned.efficiency)


@pytest.mark.parametrize(("method", "spending", "share"), [("direct", 41620.58, 0.6199), ("explore", 39285.09, 0.6919)])
def test_policies_stored_in_format_1_still_give_their_answers(method, spending, share):
    loaded = retire.load_policy(STORED / f"{method}-format-1.safetensors")
    assert loaded.spend(111, 150_000) == pytest.approx(spending, rel=1e-5)
    assert loaded.stock_share(111, 900_000) == pytest.approx(share, abs=1e-4)
    assert (loaded.plan.sex, loaded.plan.expense[0].age) == ("female", 113)


def test_direct_learns_lifelong_care_that_savings_cannot_cover():
    plan = Plan(age=85, wealth=4e5, income=25_000, sex="female", expense={"amount": 60_000, "from_age": 92})
    assert retire.learn(plan).efficiency > 0.995

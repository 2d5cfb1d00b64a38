"""What each release wrote still opens, and answers as that release did. The expected figures are its own."""

import dataclasses
import shutil
from pathlib import Path

import pytest

from riskpath import InputError, retire
from riskpath.retire import Plan
from riskpath.retire.learners.settings import Settings

STORED = Path(__file__).parent / "stored"
IRS = {"brackets": [(0, 0.2)], "required_distributions": "irs"}


@pytest.mark.parametrize(
    ("name", "keys", "method", "spending"),
    [
        ("explore", {"wealth": 2e5, "income": 20_000}, "explore", 119_996.42),
        ("household", {"accounts": {"deferred": 2e5}, "tax": IRS}, "direct", 75_947.56),
    ],
)
def test_a_checkpoint_resumes(name, keys, method, spending, tmp_path):
    checkpoint, rounds_run = shutil.copy(STORED / f"{name}-checkpoint-0.1.0.safetensors", tmp_path), []
    learned = retire.learn(
        Plan(age=112, **keys),
        method,
        rounds=2,
        checkpoint=checkpoint,
        progress=lambda done, *_: rounds_run.append(done),
    )
    assert rounds_run == [2]
    # A network's training varies with JAX's rounding.
    assert learned.spend() == pytest.approx(spending, rel=0.002 if method == "direct" else 1e-6)


def test_a_run_keeps_its_name_unless_its_result_has_changed():
    born_in_1957 = Plan(age=70, accounts={"deferred": 8e5}, tax=IRS)
    assert Settings().run_name(retire.example()) == "4cf04147fe879c3e1fe3933f67018341"
    assert Settings().run_name(born_in_1957) == "75e649b4aca40bbbfe5cbe4bab0c3375"
    assert Settings().run_name(born_in_1957.replace(age=63)) != "354d08660a9899f78549a952c4b5a876"


def test_a_runs_name_has_the_rounds_that_it_will_really_take():
    plan = Plan(age=70, accounts={"deferred": 8e5})
    usual, ten, twenty = (Settings(rounds=rounds).run_name(plan) for rounds in (None, 10, 20))
    assert ten != usual == twenty


def test_a_couple_whose_plan_is_now_refused_or_read_otherwise(tmp_path):
    """It has one income marked "larger", a female table with a male scale, and distributions from 73."""
    first = retire.load_policy(STORED / "couple-0.1.0.safetensors")
    retire.save_policy(first, tmp_path / "again")
    for loaded in (first, retire.load_policy(tmp_path / "again")):
        assert loaded.actions(73, 6e5)["required_distribution"] == pytest.approx(6e5 / 26.5)
        assert (loaded.spend(), loaded.spend(70, 5e5, "partner")) == pytest.approx((70_084.99, 59_397.70), rel=1e-5)
    summary = first.summary()
    assert (summary["required_from_age"], summary["certainty_equivalent"]) == (73, pytest.approx(65_266.92, rel=1e-5))
    with pytest.raises(InputError, match="larger"):
        Plan(**first.plan.model_dump())


def test_a_couple_with_their_own_accounts_in_format_2():
    loaded = retire.load_policy(STORED / "owners-format-2.safetensors")
    answers = loaded.spend(), loaded.spend(107, 2e5, "partner"), loaded.stock_share(), loaded.actions()["from_taxable"]
    assert answers == pytest.approx((107_693.89, 53_580.37, 0.768427, 32_772.73), rel=1e-5)


def test_a_run_with_a_partner_and_an_expense_keeps_its_name_though_both_have_gained_a_key():
    plan = Plan(age=70, wealth=8e5, partner={"age": 68, "sex": "male"}, expense=5000)
    assert Settings().run_name(plan) == "1fc697861a1cde3774b7cceba6d2c227"


def test_a_model_saved_today_keeps_todays_start_age(tmp_path):
    old = retire.load_policy(STORED / "couple-0.1.0.safetensors")
    today = old.plan.replace(tax=IRS)
    retire.save_policy(dataclasses.replace(old, stated_plan=today), tmp_path / "model")
    assert retire.load_policy(tmp_path / "model").actions(73, 6e5)["required_distribution"] == 0


def test_a_saved_model_keeps_a_year_that_only_the_partner_stated(tmp_path):
    old = retire.load_policy(STORED / "couple-0.1.0.safetensors")
    partner = old.plan.partner.replace(mortality={"sex": "female", "year": 2020})
    plan = old.plan.replace(mortality={}, partner=partner)
    retire.save_policy(dataclasses.replace(old, stated_plan=plan), tmp_path / "model")
    assert retire.load_policy(tmp_path / "model").plan.year == 2020

"""The chance that savings run out and the bad case, against closed forms and a plain simulation with drawn deaths."""

import numpy as np
import pandas as pd
import pytest
from oracles import gompertz_p

from riskpath import InputError, retire
from riskpath.report.page import Table
from riskpath.report.retirement import plan_page
from riskpath.report.scores import rules_section
from riskpath.retire import Plan

LIVES = 100_000
TINY_PENSION = Plan(age=55, sex="female", wealth=1e6, income=1200)
PARTNER = {"age": 61, "mortality": {"mode": 91, "dispersion": 8}}
COUPLE = Plan(
    age=66,
    wealth=1e6,
    partner=PARTNER,
    income={"amount": 10_000, "owner": "self", "survivor_share": 1, "indexed": True},
)


def years_lived(chance_of_surviving, random):
    """How many years each life begins."""
    return 1 + np.searchsorted(-np.cumprod(chance_of_surviving), -random.random(LIVES))


def gross_returns(random):
    log_sd = np.sqrt(np.log1p((0.12 / 1.04) ** 2))
    return 1.04 * np.exp(log_sd * random.standard_normal(LIVES) - log_sd**2 / 2)


def four_percent_runs_out(lived, random):
    savings, ran_out = np.full(LIVES, 1e6), np.zeros(LIVES, bool)
    for year in range(lived.max()):
        ran_out |= (savings <= 40_000) & (year < lived)
        savings = np.maximum(savings - 40_000, 0) * gross_returns(random)
    return ran_out.mean()


def test_a_tiny_pension_does_not_hide_that_savings_run_out():
    random = np.random.default_rng(1)
    expected = four_percent_runs_out(years_lived(1 - TINY_PENSION.life_table().q, random), random)
    rule = retire.advise(TINY_PENSION).summary()["rules"]["four_percent"]
    assert rule["run_out_probability"] == pytest.approx(expected, abs=0.015)
    assert (rule["bad_case_spending"], rule["ruin_probability"]) == (pytest.approx(1200), 0)


@pytest.mark.parametrize("aversion", [3, 12])
def test_a_couples_savings_run_out_while_either_is_alive(aversion):
    random = np.random.default_rng(2)
    lived = np.maximum(years_lived(gompertz_p(66), random), years_lived(gompertz_p(61, 91, 8), random))
    rule = retire.advise(COUPLE.replace(risk_aversion=aversion)).rules["four_percent"]
    assert rule["run_out_probability"] == pytest.approx(four_percent_runs_out(lived, random), abs=0.015)
    assert rule["bad_case_spending"] == pytest.approx(10_000)


def test_a_couples_spread_of_spending_counts_only_those_alive():
    advice, random = retire.advise(COUPLE), np.random.default_rng(3)
    own, other = years_lived(gompertz_p(66), random), years_lived(gompertz_p(61, 91, 8), random)
    late, savings, spending = advice.outcomes.bad_case_age - 66, np.full(LIVES, 1e6), np.zeros(LIVES)
    for year in range(late + 1):
        you, partner = year < own, year < other
        for who, lives in {"both": you & partner, "self": you & ~partner, "partner": ~you & partner}.items():
            if lives.any():
                spending[lives] = advice.spend(66 + year, savings[lives], who)
        savings = np.maximum(savings + 10_000 - spending, 0) * gross_returns(random)
    bad, typical = np.quantile(spending[you | partner], [0.05, 0.5])
    assert advice.outcomes.bad_case_spending == pytest.approx(bad, rel=0.03)
    assert advice.outcomes.spending[2, late] == pytest.approx(typical, rel=0.02)


@pytest.mark.parametrize("holding", [{"wealth": 1e6}, {"accounts": {"tax_free": 1e6}}])
def test_with_no_market_risk_it_is_the_chance_of_living_that_long(holding):
    """40,000 a year, with the rest losing 1%, takes the last of a million in the 23rd year."""
    plan = Plan(age=60, income=5000, market={"mean": -0.01, "sd": 0}, **holding)
    rule = retire.advise(plan).rules["four_percent"]
    assert (rule["run_out_age"], rule["run_out_probability"]) == (82, pytest.approx(gompertz_p(60)[:22].prod()))


@pytest.mark.parametrize("holding", [{"wealth": 1e5}, {"accounts": {"tax_free": 1e5}}])
def test_spending_everything_in_the_last_year_of_life_is_not_running_out(holding):
    plan = Plan(age=60, mortality={"q": [0, 0, 1], "first_age": 60}, **holding)
    assert retire.advise(plan).outcomes.run_out_probability == 0


@pytest.mark.parametrize("holding", [{"wealth": 2e5}, {"accounts": {"tax_free": 2e5}}])
def test_the_bad_case_sees_the_lean_years_before_a_pension(holding):
    advice = retire.advise(Plan(age=62, income={"amount": 40_000, "from_age": 70}, **holding))
    summary = advice.summary()
    assert summary["bad_case_age"] == 69
    assert summary["bad_case_spending"] == advice.outcomes.spending[0, :8].min() < 0.9 * advice.spend()
    for rule in summary["rules"].values():
        assert rule["bad_case_spending"] <= rule["spend_now"] * (1 + 1e-9)


def test_no_row_can_run_out_beside_a_chance_too_small_to_show():
    advice = retire.advise(Plan(age=65, sex="male", wealth=1e6))
    rows = {row[0]: (row[2], row[-2]) for row in rules_section(advice.on_own, full=False).parts[0].rows}
    assert rows["RH40"] == rows["Guardrails"] == ("not scored", "under 0.1%")
    assert rows["4% rule"][0] == "can run out"


def test_no_savings_cannot_run_out():
    assert retire.advise(Plan(age=80, wealth=0, income=20_000)).summary()["run_out_probability"] is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: retire.advise(TINY_PENSION),
        lambda: retire.advise(COUPLE),
        lambda: retire.learn(TINY_PENSION.replace(age=105), "explore", rounds=1),
    ],
)
def test_the_terminals_table_has_both_for_the_plan_and_every_rule(make):
    advice = make()
    parts = [part for section in plan_page(advice, full=False).sections for part in section.parts]
    (table,) = (part for part in parts if isinstance(part, Table) and "Savings run out" in part.header)
    summary = advice.summary()
    assert summary["bad_case_spending"] == advice.outcomes.spending[0, summary["bad_case_age"] - advice.plan.age]
    for row, figures in zip(table.rows[-8:], [summary, *summary["rules"].values()], strict=True):
        assert float(row[-2].strip("under %")) == pytest.approx(100 * figures["run_out_probability"], abs=0.1)
        assert float(row[-1].replace(",", "")) == pytest.approx(figures["bad_case_spending"], abs=0.5)


def test_the_workbook_has_them_too(riskpath, tmp_path):
    result = riskpath("retire", "plan", "--json", "--out", tmp_path / "plan.xlsx").json
    rules = pd.read_excel(tmp_path / "plan.xlsx", "Rules", engine="calamine").set_index("rule")
    assert rules.loc["advice", "bad_case_spending"] == pytest.approx(result["bad_case_spending"])
    assert rules.loc["pmt", "run_out_probability"] == pytest.approx(result["rules"]["pmt"]["run_out_probability"])


def test_one_persons_advice_answers_as_a_households_does():
    keys = {"age": 80, "income": 20_000, "expense": {"amount": 9000, "age": 85}, "market": retire.example().market}
    one, household = (
        retire.advise(Plan(**keys, **each)) for each in ({"wealth": 5e5}, {"accounts": {"tax_free": 5e5}})
    )
    for ask in (
        lambda advice: advice.spend(),
        lambda advice: advice.spend(age=90, wealth=[1e5, 2e5], alive="both"),
        lambda advice: advice.stock_share(),
        lambda advice: advice.spend_by_age(),
        lambda advice: advice.actions(85, 3e5),
        lambda advice: advice.policy.actions(),
        lambda advice: (advice.certainty_equivalent, advice.efficiency, advice.optimum.spend()),
        lambda advice: advice.outcomes.summary(),
        lambda advice: advice.rules["four_percent"]["run_out_probability"],
    ):
        assert ask(one) == pytest.approx(ask(household), rel=0.002)
    for advice in (one, household):
        assert (advice.method, advice.succeeded) == ("exact", True)
        with pytest.raises(InputError, match="alive"):
            advice.spend(alive="partner")
        with pytest.raises(InputError, match="only a learned one"):
            retire.save_policy(advice, "unused")

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import BLEND, CHOICE, gompertz_p, lognormal_moment

from riskpath import retire
from riskpath.market import Market
from riskpath.retire import Action
from riskpath.retire.model.layout import household_of
from riskpath.retire.policies.policy import decide
from riskpath.retire.scoring.evaluation import Evaluator
from riskpath.retire.scoring.simulate import draw_outcomes, draw_scenarios, simulate

EXAMPLES = Path(__file__).parents[2] / "examples"
PARTNER = {"age": 61, "mortality": {"mode": 91, "dispersion": 8}}
BRACKETS = [(10_000, 0.1), (40_000, 0.2), (90_000, 0.35)]


def pension(amount, owner="self", survivor_share=0, **more):
    return {"amount": amount, "owner": owner, "survivor_share": survivor_share, "indexed": True} | more


@pytest.mark.parametrize(("aversion", "needs", "discount"), [(1, 0.7, 0), (3, 0.7, 0.02), (6, 0.5, 0), (2, 1, 0)])
def test_a_couple_with_no_income_has_the_three_state_closed_form(aversion, needs, discount):
    own, other = np.pad(gompertz_p(66), (0, 5)), gompertz_p(61, 91, 8)
    moment = lognormal_moment(0.04, 0.12, 1 - aversion) / (1 + discount)
    both = first = second = 0.0
    for p, q in zip(own[::-1], other[::-1], strict=True):
        later = p * q * both**aversion + p * (1 - q) * first**aversion + (1 - p) * q * second**aversion
        both = 1 + (moment * later) ** (1 / aversion)
        first, second = (needs + (moment * alive) ** (1 / aversion) * each for alive, each in ((p, first), (q, second)))
    best = retire.solve(
        retire.Plan(
            age=66,
            wealth=1e6,
            risk_aversion=aversion,
            time_preference=discount,
            partner=PARTNER | {"survivor_needs": needs},
        )
    )
    found = [best.spend(alive=who) for who in ("both", "self", "partner")]
    assert found == pytest.approx([1e6 / both, 1e6 * needs / first, 1e6 * needs / second], rel=3e-4)


def test_a_partner_who_dies_at_once_leaves_the_single_plan():
    partner = {"age": 80, "mortality": {"q": [1], "first_age": 80}, "survivor_needs": 1}
    incomes = [
        pension(5000, "self", "larger"),
        pension(20_000, "partner", "larger", age=80),
        pension(30_000, "partner", 0.5),
    ]
    couple = retire.solve(retire.Plan(age=65, wealth=5e5, market=CHOICE, partner=partner, income=incomes))
    single = retire.solve(
        retire.Plan(age=65, wealth=5e5, market=CHOICE, income=[{"amount": 20_000}, {"amount": 35_000, "age": 65}])
    )
    assert (couple.spend(), couple.certainty_equivalent) == pytest.approx(
        (single.spend(), single.certainty_equivalent), rel=3e-4
    )


@pytest.mark.parametrize(("rate", "discount", "aversion"), [(0.02, 0.02, 3), (0.03, 0, 2), (0, 0, 1)])
def test_fair_annuities_take_everything(rate, discount, aversion):
    plan = retire.Plan(
        age=65,
        wealth=1e6,
        risk_aversion=aversion,
        time_preference=discount,
        market={"mean": rate, "sd": 0},
        annuity={"rate": rate},
    )
    alive = np.cumprod(np.append(1, gompertz_p(65)[:-1]))
    best, growth = retire.solve(plan), ((1 + rate) / (1 + discount)) ** (np.arange(len(alive)) / aversion)
    prices = alive / (1 + rate) ** np.arange(len(alive))
    assert best.spend() == pytest.approx(1e6 / (prices @ growth), rel=0.003)
    assert best.actions()["annuity_premium"] == pytest.approx(best.actions()["annuity_income"] * prices.sum())
    assert best.actions()["from_tax_free"] == pytest.approx(1e6, rel=0.005)


@pytest.mark.parametrize(
    "changes",
    [
        {
            "partner": PARTNER,
            "income": [pension(20_000, survivor_share=0.5, from_age=70)],
            "bequest": 5,
            "bequest_threshold": 9000,
        },
        {"annuity": {"rate": 0.01, "load": 0.1}, "income": 10_000},
        {"essential": 35_000, "income": 12_000},
        {
            "accounts": {"deferred": 6e5, "taxable": 2e5},
            "tax": {"brackets": [(0, 0.25)], "required_distributions": "irs"},
            "income": 20_000,
        },
    ],
)
def test_the_optimum_is_worth_what_simulation_finds(changes):
    best = retire.solve(retire.Plan(age=66, wealth=8e5, market=CHOICE, **changes))
    found = Evaluator(best.household, lives=60_000).sampled_value(best)
    assert found.value == pytest.approx(best.certainty_equivalent, rel=0.002)


def test_a_flat_tax_is_the_plain_problem_after_tax():
    taxed = retire.Plan(
        age=65, accounts={"deferred": 8e5, "tax_free": 1e5}, tax={"brackets": [(0, 0.25)]}, income=20_000
    )
    assert retire.advise(taxed).spend() == pytest.approx(
        retire.solve(retire.Plan(age=65, wealth=7e5, income=15_000)).spend()
    )


def test_essential_spending_is_protected():
    plan = retire.Plan(age=65, wealth=6e5, income=10_000, market=CHOICE)
    plain, careful = retire.solve(plan), retire.solve(plan.replace(essential=28_000))
    assert careful.spend() < plain.spend()
    assert careful.stock_share() < plain.stock_share()
    wealth = np.linspace(1e5, 3e5, 41)
    assert np.sum(np.isclose(careful.spend(85, wealth), 28_000)) >= 5


def test_the_best_start_is_the_best_of_the_plans_that_fix_it():
    table = {62: 14_000, 66: 19_500, 70: 22_000}
    advice = retire.advise(retire.Plan(age=62, wealth=3e5, income=[{"start": table}]))
    worth = {
        age: retire.solve(
            retire.Plan(age=62, wealth=3e5, income=[{"amount": amount, "from_age": age}])
        ).certainty_equivalent
        for age, amount in table.items()
    }
    assert advice.starts.ages == {0: max(worth, key=worth.get)} == {0: 66}
    assert advice.starts.worth[0] == pytest.approx(worth, rel=0.002)


def test_years_of_saving_and_an_income_that_is_not_indexed():
    incomes = [{"amount": 90_000, "to_age": 64}, {"amount": 30_000, "from_age": 65, "indexed": False}]
    best = retire.solve(retire.Plan(age=50, wealth=50_000, income=incomes, inflation=0.03))
    assert best.household.income[20, 0] == pytest.approx(30_000 / 1.03**20)
    assert best.spend() < 80_000


def test_a_worked_tax_year():
    """Income 30,000, of which 85% is taxed. 492,000 / 24.6 = 20,000 is required, and 30,000 more is converted."""
    accounts, tax = (
        {"taxable": 200_000, "basis": 120_000, "deferred": 492_000, "tax_free": 10_000},
        {"brackets": BRACKETS, "gains_rate": 0.15, "required_distributions": "IRS"},
    )
    household = household_of(
        retire.Plan(
            age=75,
            accounts=accounts,
            tax=tax,
            income=[{"amount": 30_000, "taxable": 0.85}],
            expense=[{"amount": 5000, "age": 75}],
        )
    )
    action = Action(60_000, deferred_draw=50_000, converted_share=1)
    _, flows, after, _ = decide(
        household, lambda state: action, 0, np.zeros(1, int), household.holdings_with(np.array([702_000.0]))
    )
    # Tax on 75,500 is 3,000 + 7,100. That leaves 25,100 to find, from a sale of which 40% is gain.
    gains_tax = 0.15 * flows.realised_gain
    found = [flows.required_distribution, flows.tax - gains_tax, flows.to_tax_free, flows.sale, gains_tax, *after[:4]]
    assert [round(each.item(), 2) for each in found] == [
        20_000,
        10_100,
        30_000,
        26_702.13,
        1602.13,
        173_297.87,
        103_978.72,
        442_000,
        40_000,
    ]


def test_the_irs_table(real_data):
    rows = np.loadtxt(real_data / "mortality/irs_uniform_lifetime_2022.csv", delimiter=",", skiprows=1)
    tax = retire.plan.terms.Tax(required_distributions="irs", required_from_age=72)
    assert [1 / tax.required_share(int(age)) for age in rows[:, 0]] == pytest.approx(rows[:, 1])


def wild(random):
    def policy(state):
        spending, share, purchase, draw, convert, first = random.random((6, len(state.wealth)))
        return Action(2e5 * spending**2, share, None, 7e4 * purchase**8, 3e5 * draw - 1.5e5, convert, first)

    return policy


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_money_balances_whatever_the_policy(seed):
    random = np.random.default_rng(seed)
    accounts = dict(
        zip(
            ("taxable", "basis", "deferred", "tax_free"),
            6e5 * random.random(4) * (random.random(4) < 0.8) + 1,
            strict=True,
        )
    )
    tax = {
        "brackets": BRACKETS,
        "survivor_brackets": [(5000, 0.3), (50_000, 0.1)],
        "gains_rate": 0.2,
        "required_distributions": "irs",
        "contribution_limit": 9000,
    }
    incomes = [pension(50_000, to_age=68, earned=True), pension(20_000, "partner", 0.6, taxable=0.5, earned=True)]
    partners = {"deferred": 3e5 * random.random(), "tax_free": 5e4}
    plan = retire.Plan(
        age=66,
        partner=PARTNER | {"age": int(random.choice([61, 72])), "accounts": partners},
        accounts=accounts,
        tax=tax,
        income=incomes,
        expense=9000,
        annuity={"rate": 0.01},
        market=CHOICE,
        max_change=0.3 if seed % 2 else None,
    )
    household = household_of(plan)
    paths = simulate(household, wild(random), draw_scenarios(household, 100, random))
    flow, held = paths.flow, paths.held
    income, expense, room = (
        np.take_along_axis(table, paths.scenarios.statuses.status, 1)
        for table in (household.calendar.income, household.calendar.expense, household.calendar.contribution_room)
    )
    draw, required, to_tax_free = flow("deferred_draw"), flow("required_distribution"), flow("to_tax_free")
    came = income + paths.needs * held("annuity_income")[:-1] + draw + flow("sale") - to_tax_free
    went = paths.spending + expense - flow("unpaid") + flow("annuity_purchase") + flow("tax")
    assert np.abs(came - went).max() < 0.01
    assert min(*(held(name).min() for name in retire.Holdings._fields), paths.spending.min(), flow("tax").min()) > -1e-5
    # Only an owner with no required distribution has room to contribute.
    assert np.all(draw >= required - room - 1e-7)
    assert not room[75 - 61 :].any()
    assert np.all(to_tax_free <= np.maximum(draw - required, 0) + 1e-7)
    assert draw.min() >= -9000 - 1e-7
    for account in ("deferred", "tax_free"):
        assert np.all(held(f"partner_{account}") <= held(account) + 1e-5)
    # Both accounts earn the same return.
    assert np.allclose(
        held("deferred")[1:] * (held("tax_free")[:-1] + to_tax_free),
        held("tax_free")[1:] * (held("deferred")[:-1] - draw),
        rtol=1e-9,
    )
    if plan.max_change:
        assert np.all(held("last_spending")[2:] <= 1.3 * held("last_spending")[1:-1] + 1e-5)


@pytest.mark.slow
def test_the_learner_reaches_the_optimum_of_a_couple_with_accounts(tmp_path):
    accounts, tax = {"deferred": 5e5, "taxable": 2e5}, {"brackets": [(0, 0.2)], "required_distributions": "irs"}
    plan = retire.Plan(
        age=86,
        partner=PARTNER | {"age": 88},
        accounts=accounts,
        tax=tax,
        income=[pension(20_000, survivor_share=0.5)],
        market=CHOICE,
    )
    learned = retire.learn(plan, rounds=8)
    assert learned.efficiency > 0.999
    assert not learned.passes_optimum
    assert learned.spend() == pytest.approx(retire.solve(plan).spend(), rel=0.02)
    assert learned.training.curve[0] < 0.99 * learned.training.curve[-1]
    retire.save_policy(learned, tmp_path / "policy.safetensors")
    assert retire.load_policy(tmp_path / "policy.safetensors").policy.actions(90, 4e5) == learned.policy.actions(
        90, 4e5
    )


@pytest.mark.slow
def test_a_taxed_household_beats_the_tuned_rule_and_has_no_efficiency(riskpath, tmp_path):
    result = riskpath(
        "retire", "plan", EXAMPLES / "taxed.toml", "--age", 88, "--json", "--report", tmp_path / "page.html"
    ).json
    assert (result["method"], result["efficiency"]) == ("learned", None)
    assert result["gain_over_best_rule"]["confidence_interval"][0] > 0
    assert {rule["efficiency"] for rule in result["rules"].values()} == {None}
    assert (
        result["actions"]["from_deferred"]
        >= result["actions"]["required_distribution"] - 0.01
        == pytest.approx(8e5 / 13.7, abs=0.02)
    )


def test_a_stored_household_answers_as_it_did():
    loaded = retire.load_policy(Path(__file__).parent / "stored/household-format-1.safetensors")
    assert loaded.training.policy.spend(90, 2e5) == pytest.approx(53762.5, rel=1e-5)


def test_checking_a_couple_with_no_risk():
    """With no return, 500,000 pays 50,000 for ten years. Survivors need as much, so ruin is either living ten years."""
    plan = retire.Plan(
        age=80, wealth=5e5, market={"mean": 0, "sd": 0}, partner=PARTNER | {"age": 82, "survivor_needs": 1}
    )
    dead = (1 - gompertz_p(80)[:10].prod()) * (1 - gompertz_p(82, 91, 8)[:10].prod())
    assert retire.check(plan, 50_000).ruin_probability == pytest.approx(1 - dead, abs=0.004)


def test_persistent_returns_follow_history_in_runs():
    plan = retire.Plan(age=70, wealth=1e6, market={"history": "builtin", "persistence": 5})
    outcomes = draw_outcomes(household_of(plan), 2000, np.random.default_rng(0))
    assert np.mean(np.diff(outcomes, axis=0) % 60 == 1) == pytest.approx(0.8 + 0.2 / 60, abs=0.005)
    assert retire.needs_learning(plan)


def test_fat_tails_keep_the_moments_and_lower_spending():
    fat, thin = (Market(**BLEND, distribution=name).returns(3) for name in ("student", "lognormal"))
    assert fat.moments(0) == pytest.approx((0.04, 0.12), abs=2e-4)
    assert fat.probability @ (fat.stocks < 0.65) > 10 * thin.probability @ (thin.stocks < 0.65)
    spending = [
        retire.solve(retire.Plan(age=65, wealth=1e6, risk_aversion=8, market=BLEND | {"distribution": name})).spend()
        for name in ("student", "lognormal")
    ]
    assert spending[0] < spending[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[tax]\nbrackets = [{from = 0, to = 50000, rate = 0.1}, {from = 40000, rate = 0.2}]",
            "tax.brackets: the brackets from 0 and from 40,000 overlap",
        ),
        (
            "[tax]\nbrackets = [{from = 0, to = 30000, rate = 0.1}, {from = 40000, rate = 0.2}]",
            "30,000 to 40,000 is in no bracket",
        ),
        ("[tax]\ngains_rate = 0.1", "accounts: is needed"),
        ("[accounts]\ndeferred = 100", "the accounts add up to 100"),
        ("[partner]\nage = 60", "partner.mortality: is missing"),
        (
            '[partner]\nage = 60\nsex = "f"\n[[income]]\namount = 5',
            "must also give owner and survivor_share and indexed",
        ),
        ("essential = 90_000", "essential: 90,000 a year cannot be afforded"),
        ("[market]\npersistence = 5", "needs a history"),
    ],
)
def test_refusals(text, message, riskpath, write):
    result = riskpath("retire", "plan", write("plan.toml", f"age = 65\nwealth = 500_000\n{text}"))
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    "changes", [{"wealth": 0}, {"wealth": 1000}, {"wealth": 5e5, "expense": [{"amount": 5000, "age": 70}]}]
)
def test_a_survivor_who_would_have_no_income(changes):
    best = retire.solve(retire.Plan(age=65, partner=PARTNER, income=[pension(40_000)], market=CHOICE, **changes))
    # Nearly all the risk is a death in the first few years, so the value rests on how many of those are drawn.
    found = Evaluator(best.household, lives=60_000).sampled_value(best)
    assert abs(found.value - best.certainty_equivalent) < 3 * found.standard_error < 0.005 * found.value
    assert retire.evaluate(best.plan, best).value == pytest.approx(best.certainty_equivalent, rel=1e-4)


def test_a_start_that_cannot_be_afforded_is_passed_over():
    plan = retire.Plan(age=62, wealth=1e5, essential=20_000, income=[{"start": {62: 21_000, 70: 37_200}}])
    assert list(retire.advise(plan).starts.worth[0]) == [62]


@pytest.mark.parametrize("order", [1, -1])
def test_the_larger_pension_keeps_its_own_tax(order):
    incomes = [pension(10_000, "self", "larger", taxable=0), pension(50_000, "partner", "larger")][::order]
    plan = retire.Plan(age=65, wealth=0, partner=PARTNER, income=incomes, tax={"brackets": [(0, 0.3)]})
    assert retire.solve(plan).actions(alive="self")["tax"] == pytest.approx(15_000)

"""Accounts with owners, tax as an object, and expenses that are fixed in money."""

from dataclasses import replace

import numpy as np
import pytest

from riskpath import InputError, retire
from riskpath.retire import Action, Plan
from riskpath.retire.learners.settings import Settings
from riskpath.retire.model.layout import household_of
from riskpath.retire.model.tax import BracketTax
from riskpath.retire.policies.policy import decide
from riskpath.retire.scoring.simulate import Scenarios, StatusPaths, simulate

IRS = {"brackets": [(0, 0.2)], "required_distributions": "irs"}
HUSBAND = {"age": 78, "sex": "male", "accounts": {"deferred": 1e6, "tax_free": 30_000}}
COUPLE = Plan(
    age=66,
    sex="female",
    partner=HUSBAND,
    accounts={"taxable": 3e5, "deferred": 2e5, "tax_free": 10_000},
    tax=IRS,
    market={"mean": 0, "sd": 0},
)


def first_year(household, action):
    holdings = household.holdings_with(np.array([household.plan.wealth]))
    return decide(household, lambda state: action, 0, np.zeros(1, int), holdings)


def test_a_partners_account_is_drawn_by_the_partners_age(riskpath, write):
    text = (
        'age = 66\nsex = "female"\n[partner]\nage = 78\nsex = "male"\n[partner.accounts]\ndeferred = 1_000_000\n'
        '[accounts]\ntaxable = 300_000\n[tax]\nbrackets = [[0, 0.2]]\nrequired_distributions = "irs"'
    )
    actions = riskpath("retire", "plan", write("plan.toml", text), "--json").json["actions"]
    assert actions["required_distribution"] == actions["from_deferred"] == pytest.approx(1e6 / 22)
    assert actions["from_partner_deferred"] == pytest.approx(1e6 / 22)


def test_each_owner_has_their_own_divisor_and_a_survivor_takes_over_both():
    best = retire.solve(COUPLE)
    required = {who: best.actions(75, alive=who)["required_distribution"] for who in ("both", "self", "partner")}
    assert required == pytest.approx({"both": 2e5 / 24.6 + 1e6 / 14.4, "self": 1.2e6 / 24.6, "partner": 1.2e6 / 14.4})


def test_a_young_widow_stops_her_husbands_distributions():
    household, status = household_of(COUPLE), np.array([[0], [0], [1], [1]])
    scenarios = Scenarios(household.returns, np.zeros((4, 1), int), StatusPaths(status, np.ones((4, 1))))
    paths = simulate(household, lambda state: Action(10_000), scenarios)
    assert paths.flow("required_distribution")[:, 0] == pytest.approx([1e6 / 22, 1e6 * 21 / 22 / 21.1, 0, 0])
    assert paths.held("partner_deferred")[-1, 0] == 0
    assert paths.held("deferred")[-1, 0] == pytest.approx(2e5 + 1e6 * 21 / 22 * 20.1 / 21.1)


def test_a_conversion_comes_from_the_older_owner_first_and_stays_theirs():
    after = first_year(household_of(COUPLE), Action(10_000, deferred_draw=1.05e6, converted_share=1)).holdings
    assert (after.deferred, after.partner_deferred) == pytest.approx((1.5e5, 0))
    assert after.partner_tax_free == pytest.approx(30_000 + 1e6 * 21 / 22)
    assert after.tax_free - after.partner_tax_free == pytest.approx(10_000 + 50_000)


def test_contributions_go_to_the_earners_account():
    wages = {"amount": 80_000, "owner": "partner", "to_age": 64, "earned": True, "survivor_share": 0, "indexed": True}
    plan = COUPLE.replace(partner=HUSBAND | {"age": 60}, income=wages, tax=IRS | {"contribution_limit": 9000})
    after = first_year(household_of(plan), Action(30_000, deferred_draw=-50_000)).holdings
    assert (after.deferred, after.partner_deferred) == pytest.approx((1_209_000, 1_009_000))


def test_wealth_is_the_total_of_both_owners_accounts():
    assert (COUPLE.wealth, Plan(age=66, partner=HUSBAND).wealth) == (1_540_000, 1_030_000)
    with pytest.raises(InputError, match="the accounts add up to 1,540,000"):
        COUPLE.replace(wealth=510_000)
    with pytest.raises(InputError, match=r"partner\.accounts.*taxable"):
        Plan(age=66, partner=HUSBAND | {"accounts": {"taxable": 5}})


class WithSurtax(BracketTax):
    """A tenth more on whatever is drawn, and on gains."""

    passes, is_flat = 12, False

    def surcharge(self, now, holdings, flows):
        return 0.1 * (flows.deferred_draw + flows.realised_gain)


def test_a_tax_may_depend_on_the_draw_that_pays_it():
    household = household_of(Plan(age=60, accounts={"deferred": 1e6}, tax={"brackets": [(0, 0.2)]}))
    taxed = replace(household, calendar=household.calendar._replace(tax=WithSurtax(*household.calendar.tax)))
    flows = first_year(taxed, Action(70_000)).flows
    assert (flows.deferred_draw, flows.tax) == pytest.approx((100_000, 30_000))
    assert not taxed.is_solvable


def test_a_mortgage_is_the_same_as_its_payments_in_todays_prices():
    plan = Plan(age=65, wealth=5e5, income=30_000, inflation=0.04)
    fixed = plan.replace(expense={"amount": 12_000, "to_age": 79, "indexed": False})
    deflated = plan.replace(expense=[retire.Flow(amount=12_000 / 1.04**year, age=65 + year) for year in range(15)])
    assert retire.solve(fixed).spend() == pytest.approx(retire.solve(deflated).spend(), rel=1e-9)


def test_the_new_keys_are_in_a_runs_name():
    mortgages = [COUPLE.replace(expense={"amount": 1000, "indexed": indexed}) for indexed in (None, False)]
    swapped = COUPLE.replace(partner=HUSBAND | {"accounts": {"deferred": 30_000, "tax_free": 1e6}})
    assert len({Settings().run_name(plan) for plan in (COUPLE, swapped, *mortgages)}) == 4

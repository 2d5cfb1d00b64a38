"""A household's plan laid out by year and status. The statuses are: all alive, you alone, and your partner alone."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.specification import within
from riskpath.life import LifeTable
from riskpath.retire.household.year import SHORTFALL_WEIGHT, State, Terms, Year, protect, tax_on, worth_of
from riskpath.retire.plan import Plan, life_of
from riskpath.retire.preferences import Utility
from riskpath.retire.problem import Problem, by_year, check_expenses
from riskpath.retire.terms import Accounts, Bracket, Tax

_LOWEST_PRICE = 0.05


@dataclass(frozen=True, eq=False)
class Stage(Problem):
    """One status, as a plain problem in money after tax. `life` runs until its last death.

    A survivor's utility, needs x u(spending / needs), is needs^gamma x u(spending), so needs enter as a weight.
    """

    whole: Plan
    needs: float
    unit: float
    staying: Floats | None = None
    """For the exact solver: the chance that a couple stays one. `widowed` then has the chance of each other stage."""
    widowed: tuple[tuple[Floats, "Stage"], ...] = field(default=())

    @property
    def weight(self) -> float:
        return self.needs**self.plan.risk_aversion

    @cached_property
    def typical_spending(self) -> float:
        return self.unit

    @cached_property
    def onward(self) -> Floats:
        return (1 - self.life.q if self.staying is None else self.staying) / (1 + self.plan.time_preference)

    @cached_property
    def estate_weight(self) -> Floats:
        ending = self.life.q if self.staying is None else 1 - self.staying - sum(chance for chance, _ in self.widowed)
        return self.plan.bequest * np.maximum(ending, 0) / (1 + self.plan.time_preference) / self.weight

    @cached_property
    def widowed_weights(self) -> list[Floats]:
        """What all that follows in each of those stages counts for."""
        return [
            chance * stage.weight * (1 + np.append(stage.later_weight[1:], 0)) / (1 + self.plan.time_preference)
            for chance, stage in self.widowed
        ]

    @cached_property
    def later_weight(self) -> Floats:
        weight = self.estate_weight + sum(self.widowed_weights)
        for year in reversed(range(self.years - 1)):
            weight[year] += self.onward[year] * (1 + weight[year + 1])
        return weight

    @cached_property
    def is_concave(self) -> bool:
        return super().is_concave and all(stage.is_concave for _, stage in self.widowed)

    def protected(self, spending: Floats) -> Floats:
        return protect(spending, self.needs * self.plan.essential, self.plan.risk_aversion)

    def year_utility(self, utility: Utility, spending: Floats, unpaid: Floats) -> Floats:
        felt = super().year_utility(utility, spending, unpaid)
        if not (essential := self.needs * self.plan.essential):
            return felt
        return felt + (SHORTFALL_WEIGHT - 1) * (utility(np.minimum(spending, essential)) - utility(essential))


@dataclass(frozen=True, eq=False)
class Household:
    plan: Plan
    stages: list[Stage]
    moves: Floats
    """By year, status and next status. What is left of 1 is the chance that the last life ends."""
    years: Year
    """Each figure by year first and status last."""
    terms: Terms
    opening: State

    @property
    def unit(self) -> float:
        return self.stages[0].unit

    def year(self, year: int, status: Array) -> Year:
        return Year(*(table[year][..., status if len(self.stages) > 1 else [0]] for table in self.years))

    @property
    def is_solvable(self) -> bool:
        """Whether an exact optimum is known. Under a flat tax with none on gains, all accounts are alike."""
        rates, plan = self.years.rates, self.plan
        flat = (
            np.ptp(rates) == 0
            and not self.terms.gains_rate
            and (not plan.bequest or self.terms.heirs_rate == rates.max())
        )
        return bool(flat) and plan.max_change is None and not plan.market.persistence


@lru_cache(maxsize=16)
def household_of(plan: Plan) -> Household:
    if any(flow.start for flow in plan.income):
        return _with_any_start(plan)
    lives, tax = plan.life_tables(), plan.tax or Tax()
    count = max(len(life.q) for life in lives)
    moves, ages = _moves(lives, count), [lives[0].age, *(life.age for life in lives if plan.partner)]
    needs = np.array([1.0, *[plan.partner.survivor_needs] * 2] if plan.partner else [1.0])
    incomes = _incomes(plan, [life.age for life in lives], count)
    expense = by_year(plan.expense, range(plan.age, plan.age + count), plan).sum(axis=0)
    taxed = np.einsum("f,sft->ts", [flow.taxable for flow in plan.income], incomes)
    earned = np.einsum("f,sft->ts", [flow.taxable * flow.earned for flow in plan.income], incomes)
    tables = [
        tax.brackets,
        *[tax.brackets if tax.survivor_brackets is None else tax.survivor_brackets] * (len(needs) - 1),
    ]
    edges, rates = (np.broadcast_to(each, (count, *each.shape)) for each in _brackets(tables))
    required = np.array([[tax.required_share(age + year, plan.year - age) for age in ages] for year in range(count)])
    steady = np.ones_like(taxed)
    years = Year(
        incomes.sum(axis=1).T,
        taxed,
        expense[:, None] * steady,
        needs * steady,
        required,
        np.minimum(earned, tax.contribution_limit),
        _prices(plan, needs, count),
        edges,
        rates,
    )

    alive, accounts = _survival(moves), plan.accounts or Accounts(tax_free=plan.wealth)
    by_bracket = years._replace(edges=edges.swapaxes(0, 1), rates=rates.swapaxes(0, 1))
    owed, level = tax_on(taxed, by_bracket), max(1.5 * accounts.deferred / alive.sum(), 1.0)
    deferred_rate = float(
        rates.max()
        if np.ptp(rates) == 0
        else alive @ (tax_on(taxed + level, by_bracket) - owed)[:, 0] / alive.sum() / level
    )
    heirs_rate = deferred_rate if tax.heirs_rate is None else tax.heirs_rate
    terms = Terms(
        tax.gains_rate,
        tax.payout,
        plan.inflation,
        deferred_rate,
        heirs_rate,
        plan.essential,
        plan.max_change,
        plan.subsistence,
    )
    balances = (
        accounts.taxable,
        accounts.taxable if accounts.basis is None else accounts.basis,
        accounts.deferred,
        accounts.tax_free,
    )
    opening = State(*np.array([*balances, 0, plan.last_spending or 0])[:, None])
    after_tax = incomes * (1 - owed / np.maximum(years.income, 1e-300)).T[:, None]
    plain, returns = (
        plan.model_copy(update={"wealth": float(worth_of(opening, terms)[0])}),
        plan.market.returns(plan.risk_aversion),
    )
    unit = float((plain.wealth + alive @ after_tax[0].sum(axis=0)) / alive.sum())
    last_death = LifeTable(plan.age, 1 - np.append(alive[1:] / np.maximum(alive[:-1], 1e-300), 0), lives[0].description)
    own = [
        LifeTable(life.age, 1 - moves[:, status, status], life.description)
        for status, life in enumerate(lives, 1)
        if plan.partner
    ]
    stages = [
        Stage(plain, life, returns, flows, expense, plan, float(need), unit)
        for life, flows, need in zip([last_death, *own], after_tax, needs, strict=True)
    ]
    check_expenses(stages[0])
    _check_essential(stages[0])
    money = {name: getattr(years, name) / unit for name in ("income", "taxed", "expense", "room", "edges")}
    terms = terms._replace(essential=plan.essential / unit, subsistence=plan.subsistence / unit)
    return Household(plan, stages, moves, years._replace(**money), terms, State(*(each / unit for each in opening)))


def _with_any_start(plan: Plan) -> Household:
    """The earliest starts that leave the plan affordable, to stand in until the best are chosen."""
    options, faults = {number: start_ages(plan, number) for number, flow in enumerate(plan.income) if flow.start}, []
    for wait in range(max(1, *map(len, options.values()))):
        try:
            return household_of(
                with_starts(plan, {number: ages[min(wait, len(ages) - 1)] for number, ages in options.items() if ages})
            )
        except InputError as error:
            faults.append(error)
    raise faults[0]


def start_ages(plan: Plan, number: int) -> list[int]:
    """Those still open to the income at this place."""
    flow = plan.income[number]
    age = plan.partner.age if plan.partner and flow.owner == "partner" else plan.age
    return sorted(each for each, _ in flow.start or () if age <= each <= (flow.to_age or each))


def with_starts(plan: Plan, ages: dict[int, int]) -> Plan:
    """With each income that has a choice begun at the age given for its place, or else as early as it can be."""
    incomes = list(plan.income)
    for number, flow in enumerate(incomes):
        if flow.start:
            if not (open_ages := start_ages(plan, number)):
                raise InputError("has no age that is still open.", f"income[{number + 1}].start")
            age = ages.get(number, open_ages[0])
            incomes[number] = flow.replace(start=None, amount=dict(flow.start)[age], from_age=age)
    return plan.replace(income=incomes)


def _moves(lives: list[LifeTable], count: int) -> Floats:
    """The two lives are independent."""
    alive = [np.pad(1 - life.q, (0, count - len(life.q))) for life in lives]
    if len(alive) == 1:
        return alive[0][:, None, None]
    (own, other), none = alive, np.zeros(count)
    return np.array(
        [[own * other, own * (1 - other), (1 - own) * other], [none, own, none], [none, none, other]]
    ).transpose(2, 0, 1)


def _survival(moves: Floats) -> Floats:
    chances = [np.eye(len(moves[0]))[0]]
    for move in moves[:-1]:
        chances.append(chances[-1] @ move)
    return np.sum(chances, axis=1)


def _incomes(plan: Plan, ages: list[int], count: int) -> Floats:
    """By status, income and year. A survivor's share begins when the owner's own income would have."""
    owners = np.array([flow.owner == "partner" for flow in plan.income], int)
    amounts = np.array(
        [
            by_year((flow,), range(ages[owner], ages[owner] + count), plan)[0]
            for flow, owner in zip(plan.income, owners, strict=True)
        ]
    ).reshape(-1, count)
    statuses, larger = [amounts], np.flatnonzero([flow.survivor_keeps_larger for flow in plan.income])
    for survivor in range(2 * bool(plan.partner)):
        kept = amounts * np.where(owners == survivor, 1, [flow.survivor_share or 0 for flow in plan.income])[:, None]
        if len(larger):
            kept[larger] = amounts[larger] * (np.arange(len(larger))[:, None] == amounts[larger].argmax(axis=0))
        statuses.append(kept)
    return np.array(statuses)


def _brackets(tables: list[tuple[Bracket, ...]]) -> tuple[Floats, Floats]:
    """Edges and rates by bracket and status. The first edge is 0, and shorter tables repeat their last row."""
    rows = [[(each.above, each.rate) for each in table] for table in tables]
    rows = [row if row and row[0][0] == 0 else [(0.0, 0.0), *row] for row in rows]
    edges, rates = np.transpose([row + row[-1:] * (max(map(len, rows)) - len(row)) for row in rows])
    return edges, rates


def _prices(plan: Plan, needs: Floats, count: int) -> Floats:
    prices, annuity = np.zeros((count, len(needs))), plan.annuity
    if annuity is None:
        return prices
    lives = plan.life_tables()
    if annuity.mortality is not None:
        with within("annuity"):
            lives = [
                life_of(each.age, None if annuity.mortality.is_chosen else each.sex, annuity.mortality)
                for each in (plan, plan.partner)
                if each
            ]
    moves, value = _moves(lives, max(count, *(len(life.q) for life in lives))), np.zeros(len(needs))
    for year in reversed(range(len(moves))):
        value = needs + moves[year] @ value / (1 + annuity.rate)
        prices[year : year + 1] = (1 + annuity.load) * value / needs - 1
    return prices * (prices > _LOWEST_PRICE) * (plan.age + np.arange(count)[:, None] <= (annuity.to_age or np.inf))


def _check_essential(stage: Stage) -> None:
    """It must be covered, at the market's typical return, for as long as the household is likelier than not to last."""
    likely = int(np.sum(stage.life.survival() > 0.5))
    discount = stage.growth ** -np.arange(likely)
    most = np.min(
        (stage.plan.wealth + np.cumsum(discount * (stage.income - stage.expense)[:likely])) / discount.cumsum()
    )
    if stage.plan.essential > max(most, 0):
        raise InputError(
            f"{stage.plan.essential:,.0f} a year cannot be afforded. Even at typical returns, savings and income "
            f"cover only {most:,.0f} for the next {likely} years.",
            "essential",
        )

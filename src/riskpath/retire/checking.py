"""Does a level amount of spending hold? By simulation, and by replay from every start year of a history."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.specification import Amount, Share, Specification, Whole, between
from riskpath.market import History, Returns, builtin_history
from riskpath.market.model import STOCKS_AND_BONDS
from riskpath.market.returns import portfolio_return
from riskpath.results import Result
from riskpath.retire.model.household import Household
from riskpath.retire.model.layout import household_of
from riskpath.retire.model.state import Action, State
from riskpath.retire.plan import Plan
from riskpath.retire.plan.assumptions import assumptions
from riskpath.retire.scoring.risks import age_quantile
from riskpath.retire.scoring.simulate import Paths, Scenarios, StatusPaths, draw_scenarios, generator, simulate
from riskpath.retire.scoring.spread import percentiles
from riskpath.retire.solver.claiming import choose_starts
from riskpath.stats import mean_of

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

BATCHES, PATHS_PER_BATCH = 20, 5000
REPLAY_SURVIVAL = 0.1
"""By default a replay runs to the age that this share of people reach."""
_ROUNDING = 1e-9
_BISECTIONS = 30


@dataclass(frozen=True, eq=False)
class Replay:
    """Complete windows only. Arrays run over the start years."""

    history: History
    years: int
    stock_share: float | None
    start_years: range
    run_out_age: list[int | None]
    safe_spending: Floats
    """The most that could have been spent every year."""
    wealth: Floats
    """By year and start year."""

    @property
    def held(self) -> int:
        return self.run_out_age.count(None)

    def table(self) -> dict[str, list[Any]]:
        return {
            "start_year": list(self.start_years),
            "run_out_age": self.run_out_age,
            "final_wealth": self.wealth[-1].tolist(),
            "safe_spending": self.safe_spending.tolist(),
        }

    def summary(self) -> dict[str, Any]:
        table, worst = self.table(), int(self.safe_spending.argmin()) if self.start_years else None
        return {
            "history": self.history.description,
            "years": self.years,
            "stock_share": self.stock_share,
            "windows": len(self.start_years),
            "held": self.held,
            "worst_start_year": None if worst is None else self.start_years[worst],
            "worst_safe_spending": None if worst is None else self.safe_spending[worst],
            "starts": [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
        }


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    plan: Plan
    spend: float
    stock_share: float | None
    ruin_probability: float
    """Of being alive in a year whose spending, or an expense, cannot be paid in full."""
    standard_error: float
    ruin_by_year: Floats
    """The chance of first falling short in each year, alive."""
    years_short: float | None
    """The expected number of years lived short, for those who ever are."""
    spending_when_short: float | None
    """What income alone leaves to spend in those years, on average."""
    spending: Floats
    """By percentile and year."""
    wealth: Floats
    replay: Replay

    def run_out_age(self, level: float = 0.5) -> int | None:
        """Among lives that fall short, the age by which this share of them have."""
        return age_quantile(household_of(self.plan), self.ruin_by_year, level)

    def summary(self) -> dict[str, Any]:
        return {
            "spend": self.spend,
            "stock_share": self.stock_share,
            "ruin_probability": self.ruin_probability,
            "standard_error": self.standard_error,
            "run_out_age": self.run_out_age(),
            "early_run_out_age": self.run_out_age(0.1),
            "years_short": self.years_short,
            "spending_when_short": self.spending_when_short,
            "ruin_by_age": dict(enumerate(np.cumsum(self.ruin_by_year).tolist(), self.plan.age)),
            "replay": self.replay.summary(),
            "assumptions": assumptions(self.plan),
        }

    def plot(self) -> "Figure":
        from riskpath.retire.plots import ruin_by_age

        return ruin_by_age(self)


class _Question(Specification):
    spend: Amount
    stock_share: Share | None
    years: Annotated[Whole, between(1, 121)] | None


def check(
    plan: Plan,
    spend: float | str,
    *,
    stock_share: float | str | None = None,
    history: History | None = None,
    years: int | None = None,
    seed: int = 0,
) -> Check:
    """Spend this much every year, income included, on top of the plan's expenses. Help never counts as paying.

    A survivor spends their share of it. The taxable account is drawn first, and no annuity is bought.

    Parameters
    ----------
    plan
        The household and its market.
    spend
        A year, after tax and in today's prices.
    stock_share
        By default the plan's, or else the steady mix.
    history
        The returns to replay: by default the plan's own, or else the built-in ones.
    years
        The length of each replay: by default, to the age that one in ten reach.
    seed
        For the simulated lives.

    Examples
    --------
    >>> check(Plan(age=60, wealth=1000, income=20_000), spend=20_000).ruin_probability
    0.0
    """
    asked = _Question(spend=spend, stock_share=stock_share, years=years)
    if 0 < asked.spend < min(100, plan.wealth / 1000):
        warn(f"spend is an amount a year, not a rate: checking {asked.spend:g} against savings of {plan.wealth:,.0f}.")
    if asked.stock_share is not None:
        if plan.market.mean is None and plan.market.history is None and plan.market.stocks is None:
            plan = plan.replace(market=plan.market.replace(**STOCKS_AND_BONDS))
        if plan.market.has_two_assets:
            plan = plan.replace(market=plan.market.replace(stock_share=asked.stock_share))
        else:
            warn("the plan has one blended portfolio, so the stock share changes the replay, not the chance of ruin.")
    plan = choose_starts(plan).plan
    household = household_of(plan.without_help().replace(max_change=None, last_spending=None))
    share = household.steady_share if household.returns.has_choice else plan.market.stock_share

    random, year = generator(seed), np.arange(household.years)[:, None]
    net_income = household.income - household.calendar.expense
    first_short, years_short, spent_short = np.empty((BATCHES, household.years)), 0.0, 0.0
    for batch in first_short:
        paths = _spend_level(household, asked.spend, draw_scenarios(household, PATHS_PER_BATCH, random))
        short = _falls_short(paths, asked.spend)
        batch[:] = paths.first_time(short)
        # Where one column of weights serves every path, the paths are counted first.
        times_short = short.reshape(*paths.alive.shape, -1).sum(axis=2)
        lived_short = times_short * paths.alive / (BATCHES * PATHS_PER_BATCH)
        income_left = net_income[year, paths.scenarios.statuses.status].clip(0, asked.spend * paths.needs)
        years_short += float(lived_short.sum())
        spent_short += float(np.sum(lived_short * income_left))
    ruin, error = mean_of(first_short.sum(axis=1))

    replay_share = asked.stock_share if share is None else share
    replay = _replay(
        household, asked.spend, history or plan.market.history or builtin_history(), replay_share, asked.years
    )
    return Check(
        plan=plan,
        spend=asked.spend,
        stock_share=share,
        ruin_probability=min(ruin, 1.0),
        standard_error=error,
        ruin_by_year=first_short.mean(axis=0),
        years_short=years_short / ruin if ruin else None,
        spending_when_short=spent_short / years_short if ruin else None,
        spending=percentiles(paths.spending / paths.needs, paths.alive),
        wealth=percentiles(paths.wealth[:-1], paths.alive),
        replay=replay,
    )


def _spend_level(household: Household, spend: float | Floats, scenarios: Scenarios) -> Paths:
    needs = household.chain.needs

    def level(state: State) -> Action:
        return Action(spend if len(needs) == 1 else spend * needs[state.status])

    return simulate(household, level, scenarios)


def _falls_short(paths: Paths, spend: float | Floats) -> Array:
    return (paths.spending < spend * paths.needs * (1 - _ROUNDING)) | (paths.flow("unpaid") > 0)


def _replay(household: Household, spend: float, history: History, share: float | None, years: int | None) -> Replay:
    plan = household.plan
    if years is not None and years > household.years:
        raise InputError(f"{years} runs past the plan's last age, {household.life.ages[-1]}.", "years")
    years = years or int(np.sum(household.life.survival() >= REPLAY_SURVIVAL))
    stocks, bonds = history.gross()
    if history.bonds is None:
        share = None
    elif share is None:
        # A blended portfolio names no mix, so take the one that was as risky.
        shares = np.linspace(0, 1, 101)
        risks = portfolio_return(stocks, bonds, shares[:, None]).std(axis=1)
        share = float(shares[np.abs(risks - household.returns.moments(0)[1]).argmin()])
    mix = portfolio_return(stocks, bonds, share or 0) * (1 - plan.market.fee)
    returns = Returns(mix, mix, np.full(len(mix), 1 / len(mix)), has_choice=False)

    windows = max(len(mix) - years + 1, 0)
    outcomes = np.arange(years)[:, None] + np.arange(windows)
    # In a replay, everyone lives on.
    scenarios = Scenarios(returns, outcomes, StatusPaths(np.zeros((years, 1), int), np.ones((years, 1))))
    if not windows:
        return Replay(history, years, share, history.years[:0], [], np.zeros(0), np.zeros((years + 1, 0)))
    paths = _spend_level(household, spend, scenarios)
    run_out = [plan.age + int(short.argmax()) if short.any() else None for short in _falls_short(paths, spend).T]
    low, high = np.zeros(windows), np.full(windows, plan.wealth + household.income[0, 0])
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        fails = _falls_short(_spend_level(household, middle, scenarios), middle).any(axis=0)
        low, high = np.where(fails, low, middle), np.where(fails, middle, high)
    return Replay(history, years, share, history.years[:windows], run_out, low, paths.wealth)

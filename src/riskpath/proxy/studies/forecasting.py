"""The liability's value along one planning path, as a projected income statement and balance sheet."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.market import Scenarios
from riskpath.market.planning import Factors, planning_paths
from riskpath.market.scenarios import gather
from riskpath.parallel import Workers
from riskpath.proxy.model import ModelLike
from riskpath.proxy.studies.liability import Learned, Liability
from riskpath.proxy.validation import comparison
from riskpath.results import Result
from riskpath.stats import Estimate, batch_mean, known
from riskpath.va.inputs import GivenScenarios, Policies, as_source

BACKING = {"bond": 0.8, "cash": 0.2}


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    path: str
    values: list[Estimate]
    """From year 0. Each covers later flows, discounted to its year."""
    exact: list[Estimate] | None
    """The engine's, on the same inner scenarios."""
    income: dict[str, Floats]
    """From year 1, each line signed as it adds to the last, which is profit."""
    balance: dict[str, Floats]
    """From year 0."""
    record: dict[str, Any]

    def rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [
            {"year": year, "proxy": each.value, "standard_error": known(each.standard_error)}
            for year, each in enumerate(self.values)
        ]
        for row, exact in zip(rows, self.exact or (), strict=False):
            row |= comparison(exact.value, row["proxy"])
        return rows

    def summary(self) -> dict[str, Any]:
        opening, *later = self.rows()
        statements = {"income_statement": self.income, "balance_sheet": self.balance}
        return {"values": later, "opening": opening, "path": self.path, **statements, **self.record}

    def table(self) -> dict[str, Any]:
        rows = self.rows()
        income = {name: [None, *line.tolist()] for name, line in self.income.items()}
        return {name: [row[name] for row in rows] for name in rows[0]} | income | self.balance

    def plot(self) -> Any:
        from riskpath.proxy.studies.plots import value_by_year

        return value_by_year(self)


def forecast(
    model: ModelLike,
    *,
    years: int = 5,
    path: GivenScenarios = None,
    assets: float | None = None,
    backing: Mapping[str, float] = BACKING,
    paths: int | None = None,
    check: "Policies | None" = None,
    seed: int = 0,
    workers: Workers | None = None,
    **factors: float,
) -> Forecast:
    """Along the path set by planning `factors`, such as `equity_return=-0.1`, or along your own `path`.

    `assets` (by default the opening liability) are held in the `backing` funds. `paths` are the inner risk-neutral
    scenarios for each year. With `check`, the engine values those policies on the same ones.
    """
    started, learned, workers = time.perf_counter(), Learned(model), workers or Workers()
    learned.check_years(years, "years")
    outer = _outer_path(learned, years, path, factors)
    returns = _backing_growth(outer, backing)
    if assets is not None and not 0 <= assets < np.inf:
        raise InputError(f"must be zero or more, not {assets:g}.", "assets")
    engine = None if check is None else learned.engine(check)
    if paths is None:
        paths = engine.affordable(120 / (years + 1), 256, 1024) if engine else 8192 if learned.steps <= 150 else 2048

    def values_by(liability: Liability, own: Workers) -> list[Estimate]:
        estimates = []
        for year in range(years + 1):
            start = year * learned.per_year
            # One seed for every year, so that sampling noise largely cancels in each year's profit.
            inner = learned.scenarios(paths, seed, prefix=outer.first(start) if year else None)
            estimates.append(batch_mean(liability.values(inner, own.part(year, years + 1), start), inner.batch))
        return estimates

    values = values_by(learned, workers.part(0, 10 if engine else 1))
    exact = values_by(engine, workers.part(1, 10, 9)) if engine else None
    liability = np.array([each.value for each in values])
    opening = max(liability[0], 0) if assets is None else assets
    income, balance = _statements(learned, outer, returns, liability, opening)
    record = {"paths": paths, "backing": dict(backing), "seed": seed, "seconds": time.perf_counter() - started}
    return Forecast(_describe(outer, path, factors), values, exact, income, balance, record | learned.record())


def _outer_path(learned: Learned, years: int, path: GivenScenarios, factors: Mapping[str, float]) -> Scenarios:
    basis, steps = learned.basis, years * learned.per_year
    if path is None:
        return planning_paths(basis.market, basis.length, [Factors(**factors)], years)
    if factors:
        raise InputError("give either a path or planning factors, not both.")
    given = gather(as_source(path, basis))
    if given.count != 1 or given.steps < steps:
        raise InputError(
            f"must be one scenario of {years} years or more; it runs for {given.steps * given.length:g}.",
            given.description,
        )
    return given.first(steps)


def _describe(outer: Scenarios, path: GivenScenarios, factors: Mapping[str, float]) -> str:
    chosen = {"equity_return": 0.0} | Factors(**factors).model_dump(exclude_unset=True)
    return ", ".join(f"{name} {value:g}" for name, value in chosen.items()) if path is None else outer.description


def _backing_growth(outer: Scenarios, backing: Mapping[str, float]) -> Floats:
    """By step, for a mix that is restored after each."""
    weights = {words(fund): weight for fund, weight in backing.items()}
    if unknown := weights.keys() - set(outer.funds):
        raise InputError(f"the path has no fund {min(unknown)!r}; it has {', '.join(outer.funds)}.", "backing")
    if not (min(weights.values(), default=0) >= 0 and abs(sum(weights.values()) - 1) < 1e-6):
        raise InputError("its weights must be zero or more, and sum to 1.", "backing")
    return outer.growth[..., 0] @ [weights.get(fund, 0.0) for fund in outer.funds]


def _statements(
    learned: Learned, outer: Scenarios, growth: Floats, liability: Floats, opening: float
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    flows, per_year = learned.respond(outer), learned.per_year
    assets, earned = [opening], []
    for step, paid in enumerate(learned.paid_out(flows)[:, 0]):
        # Once the assets have run out, the shortfall is borrowed at the short rate.
        rate = growth[step] - 1 if assets[-1] > 0 else np.expm1(outer.length * outer.short_rate[step, 0])
        earned.append(assets[-1] * rate)
        assets.append(assets[-1] + earned[-1] - paid)
    yearly = flows[..., 0].reshape(-1, per_year, flows.shape[1]).sum(axis=1).T
    income = {
        name: -sign * line
        for name, sign, line in zip(learned.layout.components, learned.outgo, yearly, strict=False)
        if sign
    }
    income |= {
        "investment_income": np.reshape(earned, (-1, per_year)).sum(axis=1),
        "change_in_liability": -np.diff(liability),
    }
    held = np.array(assets[::per_year])
    balance = {"backing_assets": held, "liability": liability, "surplus": held - liability}
    if learned.layout.levels:
        accounts = flows[per_year - 1 :: per_year, len(learned.layout.components), 0]
        balance["separate_account"] = np.append(learned.proxy.about["account_value"], accounts)
    return income | {"profit": np.sum(list(income.values()), axis=0)}, balance

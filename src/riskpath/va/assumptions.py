"""Every assumption behind a result, in words."""

import hashlib
from pathlib import PurePath

from riskpath.market.scenarios import Scenarios, Source
from riskpath.va.basis import SEXES, Basis
from riskpath.va.model import Model


def digest(basis: Basis) -> str:
    return hashlib.sha256(basis.model_dump_json().encode()).hexdigest()


def contract_assumptions(model: Model) -> dict[str, str]:
    """For a result that needs no scenarios, under certain rates and no lapses."""
    market = model.basis.market
    volatility = f"equity volatility {_percent(market.equity_volatility)}"
    return _scope(model) | {"Curve": market.yields.name, "Market": volatility, "Mortality": _mortality(model)}


def assumptions(model: Model, source: Source) -> dict[str, str]:
    market, lapse, expenses = model.basis.market, model.basis.lapse, model.basis.expenses
    stated = _scope(model) | {"Scenarios": source.description}
    if not isinstance(source, Scenarios) or "planning" in source.description:
        stated["Curve"] = market.yields.name
    if not isinstance(source, Scenarios):
        stated["Market"] = (
            f"equity volatility {_percent(market.volatility('real-world' in source.description))}; "
            f"Hull-White volatility {_percent(market.rate_volatility)}, mean reversion {market.mean_reversion:g}, "
            f"correlation {market.correlation:g}; bond fund of {market.bond_term:g}-year bonds"
        )
    if not isinstance(source, Scenarios) and "real-world" in source.description:
        stated["Risk premia"] = (
            f"equity {_percent(market.equity_premium)}, bonds "
            f"{_percent(market.bond_premium * bool(market.rate_volatility))}"
        )
    return stated | {
        "Mortality": _mortality(model),
        "Lapses": f"{_percent(*lapse.rates)} by policy year" + ", dynamic" * lapse.dynamic
        if any(lapse.rates)
        else "none",
        "Surrender charges": _percent(*lapse.surrender_charges) or "none",
        "Expenses": f"{expenses.per_policy:,g} a policy growing at {_percent(expenses.inflation)}, and "
        f"{_percent(expenses.of_account)} of the account"
        if expenses.per_policy or expenses.of_account
        else "none",
    }


def _scope(model: Model) -> dict[str, str]:
    basis, policies = model.basis, model.policies
    dated = f" from {basis.valuation_date}" if basis.valuation_date else ""
    return {
        "Policies": f"{len(policies):,} rows of {PurePath(model.block.table.name).name}, "
        f"with accounts of {policies['count'] @ policies['account']:,.0f}",
        "Projection": f"{model.steps} steps of a {basis.step}{dated}",
    }


def _mortality(model: Model) -> str:
    """Described for the youngest life of each sex in the block."""
    terms, tables = model.block.terms, {}
    for female, sex in enumerate(SEXES):
        ages = terms["age"][terms["female"] == female]
        if ages.size and (mortality := model.basis.mortality_of(sex)):
            tables[sex] = mortality.life_table(int(ages.min())).description.split(", for someone")[0]
    if len(set(tables.values())) < 2:
        return next(iter(tables.values()), "none")
    return "; ".join(f"{sex}: {table}" for sex, table in tables.items())


def _percent(*rates: float) -> str:
    return ", ".join(f"{100 * rate:.4g}%" for rate in rates)

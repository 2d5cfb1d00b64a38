"""The user's own scenarios: a long table with a column map, or the Academy generator's file per asset class."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import bare_words, words
from riskpath.files.layout import Column, Layout, Rate, TableChoice
from riskpath.files.long_table import LONG, SCENARIO, STEP_LENGTHS, arrange, stated_length
from riskpath.files.reader import read_table
from riskpath.files.sheets import LARGE
from riskpath.files.specification import AnyCase
from riskpath.files.table import TableSource
from riskpath.files.units import divisors
from riskpath.market.curve_file import Compounding, continuous
from riskpath.market.economy import Economy
from riskpath.market.scenarios import Scenarios

Step = Annotated[Literal["month", "quarter", "year"], AnyCase]

_RATE = Column("short rate", rate=Rate(1, 1, needs_heading=True))
_RANGES = {"short rate": (-0.5, 0.99), "return": (-1, 20)}
_GRID = Layout(Column("1"), LARGE, unnamed_key=True, is_series=False, keyed=True)
_FACTOR = Column("factor", low=1e-300, has_decimals=True)
_ACADEMY_FUNDS = {"us": "equity", "fixed": "bond", "money": "cash"}
_USUAL_VOLATILITY, _LEAST_RATE, _LEAST_RETURNS = 0.18, 0.003, 100
_VOLATILITY_SPREAD, _RATE_SPREAD = 0.25, 0.7
"""How far the logarithms of a set's volatility and mean rate usually are from the basis's."""
_MARGIN_WITH_CASH, _MARGIN_WITHOUT = 0.5, 1.5
"""By how much another step must cut the sum of those distances, squared, to cast doubt."""


class ScenarioLayout(TableChoice):
    """How to read a vendor's scenarios. A list of columns, such as price and income, is added up."""

    step: Step | None = None
    columns: dict[str, str | list[str]] = {}  # noqa: RUF012
    percent: bool | list[str] = False
    time_zero: bool = False
    compounding: Compounding = "continuous"
    cumulative: bool | None = None


def read_scenarios(
    source: TableSource, length: float, layout: ScenarioLayout | None = None, market: Economy | None = None
) -> Scenarios:
    """`length` is the projection's step in years. A step that the file does not state is checked against `market`."""
    layout = layout or ScenarioLayout()
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return _read_academy(Path(source), layout, market).at_step(length)
    return _read_long(source, length, layout, market).at_step(length)


def _read_long(
    source: TableSource, projection_length: float, layout: ScenarioLayout, market: Economy | None
) -> Scenarios:
    mapped = {words(name): [column] if isinstance(column, str) else column for name, column in layout.columns.items()}
    for name in mapped:
        if name not in ("scenario", "step", "short rate") and not name.endswith(" return"):
            cause = "is not scenario, step, short_rate or a fund's return, like equity_return."
            raise InputError(cause, f"scenarios.columns.{name}")
    key = Column(mapped.pop("step")[0]) if "step" in mapped else LONG.key
    scenario = Column(mapped.pop("scenario")[0], kind="label") if "scenario" in mapped else SCENARIO
    table = read_table(source, replace(LONG, key=key, labels=(scenario,), keyed=True), layout)
    hint = "" if layout.time_zero else " For a row at time 0, set time_zero = true under [scenarios]."
    ids, order = arrange(table, table.require(scenario), int(not layout.time_zero), hint)
    chosen = {
        name: list(map(table.require, columns)) for name, columns in ({"short rate": ["short_rate"]} | mapped).items()
    }
    unused = table.others(*(each for positions in chosen.values() for each in positions))
    chosen = {name: [each] for each in unused if (name := bare_words(table.columns[each])).endswith(" return")} | chosen
    if len(chosen) == 1:
        raise InputError(f"has no fund's return, like equity_return, among {table.listing()}.", table.name)
    in_percent = chosen if layout.percent is True else list(map(words, layout.percent or []))
    units: dict[int, float] = {}
    for percent in (True, None):
        own = [each for name in chosen if (name in in_percent) == bool(percent) for each in chosen[name]]
        units |= divisors(table, dict.fromkeys(own, _RATE), percent)

    def variable(name: str, rows: Array) -> Floats:
        values = np.sum([table.numbers(each, _RATE, units[each], blanks=True) for each in chosen[name]], axis=0)[rows]
        low, high = _RANGES.get(name, _RANGES["return"])
        cause = f"is empty, or outside {low:g} to {high:g}. For percent, set percent under [scenarios]."
        table.refuse(
            np.isin(np.arange(len(table)), rows[~((values >= low) & (values <= high))]), chosen[name][0], cause
        )
        return values

    # With a row for time 0, rates are quotes at a moment, and the one at a step's start applies over it.
    rate_rows, return_rows = (order[:-1], order[1:]) if layout.time_zero else (order, order)
    short_rate = continuous(variable("short rate", rate_rows), layout.compounding)
    growth = {name.removesuffix(" return"): 1 + variable(name, return_rows) for name in chosen if name != "short rate"}
    for fund, factors in growth.items():
        if np.median(factors) > 1.8:
            raise InputError(f"the returns of {fund} look like growth factors. Give 0.01 for 1.01.", table.name)
    stated = STEP_LENGTHS.get(layout.step or "") or stated_length(table)
    length = stated or projection_length
    if "cash" in growth and np.abs(short_rate).mean() > 0.001:
        # What cash earns in a step gives its length away.
        implied = np.abs(np.log(np.maximum(growth["cash"], 1e-9))).sum() / np.abs(short_rate).sum()
        if not 0.5 < implied / length < 2:
            cure = (
                "Set step under [scenarios]."
                if implied < 2 * projection_length
                else "The projection needs steps no longer than its own."
            )
            raise InputError(
                f"its cash returns imply steps of {12 * implied:.0f} months, not {12 * length:g}. {cure}", table.name
            )
    elif stated is None:
        _check_step(growth.get("equity"), None, length, market, table.name)
    growth.setdefault("cash", np.exp(short_rate * length))
    return _scenarios(length, growth, short_rate, ids, table.title)


def _check_step(equity: Floats | None, cash: Floats | None, length: float, market: Economy | None, place: str) -> None:
    """Refuse an unstated step if another fits the growth of equity and cash clearly better."""
    deviation = (
        0.0 if equity is None or equity.size < _LEAST_RETURNS else np.log(np.maximum(equity, 1e-9)).std(axis=0).mean()
    )
    cash_growth = 0.0 if cash is None else np.log(cash).mean()
    volatility = (market and market.equity_volatility) or _USUAL_VOLATILITY
    rate = -market.yields.log_discount(10) / 10 if market else 0.0

    def misfit(length: float) -> float:
        own_volatility, own_rate = deviation / np.sqrt(length), cash_growth / length
        by_volatility = np.log(own_volatility / volatility) / _VOLATILITY_SPREAD if deviation > 0.002 else 0
        by_rate = np.log(own_rate / rate) / _RATE_SPREAD if min(rate, 12 * cash_growth) > _LEAST_RATE else 0
        return float(by_volatility**2 + by_rate**2)

    best = min(STEP_LENGTHS, key=lambda step: misfit(STEP_LENGTHS[step]))
    if misfit(length) > misfit(STEP_LENGTHS[best]) + (_MARGIN_WITHOUT if cash is None else _MARGIN_WITH_CASH):
        readings = [
            f'step = "{step}" gives equity a volatility of {deviation / np.sqrt(own):.0%}'
            + f" and cash {cash_growth / own:.1%} a year" * (cash is not None)
            for step, own in STEP_LENGTHS.items()
            if step == best or own == length
        ]
        raise InputError(f"does not state its step. Set it under [scenarios]: {', and '.join(readings)}.", place)


def _read_academy(folder: Path, layout: ScenarioLayout, market: Economy | None) -> Scenarios:
    """Headerless files with a row for each scenario. The money market file gives the short rate."""
    files = {
        words(found[1]): path
        for path in sorted(folder.iterdir())
        if (found := re.fullmatch(r"(?i)(.+)\.csv(\.gz|\.zip)?", path.name))
    }
    if yields := [files.pop(name).name for name in list(files) if name.startswith("ust")]:
        warn(f"{folder}: did not use the yields in {', '.join(yields)}; the money market file gives the short rate.")
    factors = {_ACADEMY_FUNDS.get(name, name): _grid(path, layout) for name, path in files.items()}
    if "cash" not in factors:
        raise InputError("needs MONEY.csv (or cash.csv) for the short rate.", str(folder))
    for fund, grid in factors.items():
        if grid.shape != factors["cash"].shape:
            raise InputError(f"the file for {fund} must have as many rows and columns as the others.", str(folder))
    logs = np.log(factors.get("equity", factors["cash"]))
    # Cumulative factors wander away from 1. Those of single steps stay about as near it as they are to each other.
    ratio = np.abs(logs[-1]).mean() / max(np.abs(logs[1:3]).mean(), 1e-12)
    if layout.cumulative is None and (1.5 <= ratio <= 2.5 or len(logs) < 12):
        raise InputError("could hold cumulative or monthly factors. Set cumulative under [scenarios].", str(folder))
    cumulative = ratio > 2.5 if layout.cumulative is None else layout.cumulative
    time_zero = int(all(np.all(grid[0] == 1) for grid in factors.values()))
    if cumulative and not time_zero:
        raise InputError("cumulative factors must start with a column of 1 for time 0.", str(folder))
    growth = {fund: grid[1:] / grid[:-1] if cumulative else grid[time_zero:] for fund, grid in factors.items()}
    length = STEP_LENGTHS[layout.step or "month"]
    if layout.step is None:
        _check_step(growth.get("equity"), growth["cash"], length, market, str(folder))
    ids = np.arange(1, logs.shape[1] + 1)
    return _scenarios(length, growth, np.log(growth["cash"]) / length, ids, folder.resolve().name)


def _grid(path: Path, layout: ScenarioLayout) -> Floats:
    """By step and scenario. Rows may end in a separator."""
    table = read_table(path, _GRID, layout)
    width = len(table.columns) - (not table.share_of_numbers(len(table.columns) - 1))
    return np.array([table.numbers(position, _FACTOR) for position in range(width)])


def _scenarios(length: float, growth: dict[str, Floats], short_rate: Floats, ids: Array, name: str) -> Scenarios:
    description = f"{len(ids):,} scenario{'s' * (len(ids) > 1)} from {name}"
    stacked = np.stack(list(growth.values()), axis=1)
    return Scenarios(length, tuple(growth), stacked, short_rate, ids, np.arange(len(ids)), description)

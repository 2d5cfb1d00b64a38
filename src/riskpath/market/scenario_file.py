"""The user's own scenarios: a long table with a column map, or the Academy generator's file per asset class."""

import os
import re
from pathlib import Path, PurePath
from typing import Annotated, Literal

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.long_table import arrange
from riskpath.files.sheets import LARGE
from riskpath.files.specification import AnyCase, Specification
from riskpath.files.table import TableSource, read_grid, read_table, words
from riskpath.market.curve_file import Compounding, continuous
from riskpath.market.scenarios import STEP_LENGTHS, Scenarios

Step = Annotated[Literal["month", "quarter", "year"], AnyCase]

_ACADEMY_FUNDS = {"us": "equity", "fixed": "bond", "money": "cash"}


class ScenarioLayout(Specification):
    """How to read a vendor's scenarios. A list of columns, such as price and income, is added up."""

    step: Step | None = None
    columns: dict[str, str | list[str]] = {}  # noqa: RUF012
    percent: bool | list[str] = False
    time_zero: bool = False
    compounding: Compounding = "continuous"
    cumulative: bool | None = None


def read_scenarios(source: TableSource, length: float, layout: ScenarioLayout | None = None) -> Scenarios:
    """`length` is the projection's step in years, which is also the file's unless the layout says otherwise."""
    layout = layout or ScenarioLayout()
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return _read_academy(Path(source), layout).at_step(length)
    return _read_long(source, STEP_LENGTHS.get(layout.step or "", length), layout).at_step(length)


def _read_long(source: TableSource, length: float, layout: ScenarioLayout) -> Scenarios:
    mapped = {words(name): [column] if isinstance(column, str) else column for name, column in layout.columns.items()}
    for name in mapped:
        if name not in ("scenario", "step", "short rate") and not name.endswith(" return"):
            raise InputError(
                "is not scenario, step, short_rate or a fund's return, like equity_return.", f"scenarios.columns.{name}"
            )
    step_name = mapped.pop("step", ["step"])[0]
    table = read_table(source, re.escape(words(step_name)), step_name, LARGE)
    hint = "" if layout.time_zero else " For a row at time 0, set time_zero = true under [scenarios]."
    ids, order = arrange(table, table.named(mapped.pop("scenario", ["scenario"])[0]), int(not layout.time_zero), hint)
    names = {words(table.columns[column]): [table.columns[column]] for column in table.find(" return$")}
    used = {words(column) for columns in mapped.values() for column in columns}
    names = (
        {"short rate": ["short_rate"]} | {name: columns for name, columns in names.items() if name not in used} | mapped
    )
    if len(names) == 1:
        raise InputError(f"has no fund's return, like equity_return, among {table.listing()}.", table.name)

    def variable(name: str, rows: Array, low: float, high: float) -> Floats:
        columns = [table.named(column) for column in names[name]]
        percent = layout.percent if isinstance(layout.percent, bool) else name in map(words, layout.percent)
        values = np.sum([table.numbers(column, blanks=True) for column in columns], axis=0) / (100 if percent else 1)
        faulty = np.zeros(len(table), bool)
        faulty[rows] = ~((values[rows] >= low) & (values[rows] <= high))
        table.refuse(
            faulty, columns[0], f"is empty, or outside {low:g} to {high:g}. For percent, set percent under [scenarios]."
        )
        return values[rows]

    # With a row for time 0, rates are quotes at a moment, and the one at a step's start applies over it.
    rate_rows, return_rows = (order[:-1], order[1:]) if layout.time_zero else (order, order)
    short_rate = continuous(variable("short rate", rate_rows, -0.5, 0.99), layout.compounding)
    growth = {
        name.removesuffix(" return"): 1 + variable(name, return_rows, -1, 20) for name in names if name != "short rate"
    }
    for fund, factors in growth.items():
        if np.median(factors) > 1.8:
            raise InputError(f"the returns of {fund} look like growth factors. Give 0.01 for 1.01.", table.name)
    cash = np.log(np.maximum(growth.setdefault("cash", np.exp(short_rate * length)), 1e-9))
    # A file does not state its step, but what cash earns in one gives it away.
    if (
        np.abs(short_rate).mean() > 0.001
        and not 0.5 < (ratio := np.abs(cash).sum() / np.abs(short_rate).sum() / length) < 2
    ):
        cause = f"its cash returns imply steps of {12 * length * ratio:.0f} months, not {12 * length:g}."
        raise InputError(f"{cause} Set step under [scenarios].", table.name)
    volatility = np.std(growth.get("equity", 0)) / np.sqrt(length)
    if layout.step is None and length > STEP_LENGTHS["month"] and 0.01 < volatility < 0.11 and len(ids) > 1:
        warn(
            f"{table.name}: read in the basis's steps of {12 * length:g} months, which gives equity a volatility of "
            f"only {volatility:.0%}. If the file's steps are shorter, set step under [scenarios]."
        )
    return _scenarios(length, growth, short_rate, ids, PurePath(table.name).name)


def _read_academy(folder: Path, layout: ScenarioLayout) -> Scenarios:
    """Headerless files with a row for each scenario. The money market file gives the short rate."""
    files = {words(path.stem): path for path in sorted(folder.iterdir()) if path.suffix.lower() == ".csv"}
    if yields := [path.name for name, path in files.items() if name.startswith("ust")]:
        warn(f"{folder}: did not use the yields in {', '.join(yields)}; the money market file gives the short rate.")
    factors = {
        _ACADEMY_FUNDS.get(name, name): read_grid(path, LARGE)
        for name, path in files.items()
        if not name.startswith("ust")
    }
    if "cash" not in factors:
        raise InputError("needs MONEY.csv (or cash.csv) for the short rate.", str(folder))
    for fund, grid in factors.items():
        if grid.shape != factors["cash"].shape or grid.shape[1] < 2 or grid.min() <= 0:
            raise InputError(
                f"the file for {fund} must hold factors above zero, in as many rows and columns as the others.",
                str(folder),
            )
    logs = np.log(factors.get("equity", factors["cash"]))
    # Cumulative factors wander away from 1. Monthly ones stay about as near it as they are to each other.
    ratio = np.abs(logs[:, -1]).mean() / max(np.abs(logs[:, 1:3]).mean(), 1e-12)
    if (layout.cumulative is None and 1.5 <= ratio <= 2.5) or (layout.cumulative is None and logs.shape[1] < 12):
        raise InputError("could hold cumulative or monthly factors. Set cumulative under [scenarios].", str(folder))
    cumulative = ratio > 2.5 if layout.cumulative is None else layout.cumulative
    time_zero = int(all(np.all(grid[:, 0] == 1) for grid in factors.values()))
    if cumulative and not time_zero:
        raise InputError("cumulative factors must start with a column of 1 for time 0.", str(folder))
    growth = {
        fund: (grid[:, 1:] / grid[:, :-1] if cumulative else grid[:, time_zero:]).T for fund, grid in factors.items()
    }
    length = STEP_LENGTHS[layout.step or "month"]
    ids = np.arange(1, len(logs) + 1)
    return _scenarios(length, growth, np.log(growth["cash"]) / length, ids, folder.resolve().name)


def _scenarios(length: float, growth: dict[str, Floats], short_rate: Floats, ids: Array, name: str) -> Scenarios:
    description = f"{len(ids):,} scenario{'s' * (len(ids) > 1)} from {name}"
    stacked = np.stack(list(growth.values()), axis=1)
    return Scenarios(length, tuple(growth), stacked, short_rate, ids, np.arange(len(ids)), description)

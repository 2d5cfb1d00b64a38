"""Plans from TOML. This is the only place where a plan's paths become data."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.specification import Neighbours, fold_keys, read_toml, within
from riskpath.life.table_file import resolve_mortality
from riskpath.market import read_history
from riskpath.market.model import BUILTIN, STOCKS_AND_BONDS
from riskpath.retire.model.layout import household_of
from riskpath.retire.plan import Plan

EXAMPLE_NAME = "the built-in example"


def example() -> Plan:
    """Aged 60 with 1,000,000, a pension of 20,000, and a choice between stocks and a riskless bond."""
    return Plan(age=60, wealth=1_000_000, income=20_000, market=STOCKS_AND_BONDS)


def load(path: PathLike, /, **changes: Any) -> Plan:
    """Read a plan and the files it names, which are relative to it. `changes` replace its top-level keys."""
    return read_plan(path, changes)[0]


def read_plan(path: PathLike, changes: Mapping[str, Any]) -> tuple[Plan, list[Path]]:
    """The plan, and every file that went into it."""
    values, beside = read_toml(path), Neighbours(path)
    with within(str(path)):
        values = fold_keys(values)
        if changes.keys() & {"age", "birth_year"}:
            # Either takes the place of both.
            values = {key: value for key, value in values.items() if key not in ("age", "birth_year")}
        values |= changes
        if isinstance(values.get("mortality"), Mapping):
            values["mortality"] = resolve_mortality(fold_keys(values["mortality"]), values.get("sex"), beside)
        for key in ("partner", "annuity"):
            if isinstance(values.get(key), Mapping) and isinstance(
                (part := fold_keys(values[key])).get("mortality"), Mapping
            ):
                with within(key):
                    sex = part.get("sex", values.get("sex") if key == "annuity" else None)
                    values[key] = part | {"mortality": resolve_mortality(fold_keys(part["mortality"]), sex, beside)}
        if isinstance(values.get("market"), Mapping):
            values["market"] = _resolve_history(fold_keys(values["market"]), beside)
        plan = Plan(**values)
        # Some faults show only once the plan is laid out, and they should name the file too.
        household_of(plan.without_help())
    return plan, beside.files


def _resolve_history(market: dict[str, Any], beside: Callable[[str], Path]) -> dict[str, Any]:
    history = market.get("history")
    if isinstance(history, str) and history.lower() != BUILTIN:
        history = {"file": history}
    if not isinstance(history, Mapping):
        return market
    with within("market.history"):
        options = fold_keys(history)
        if "first_year" in options:
            return market
        file = options.pop("file", None)
        if not isinstance(file, str):
            raise InputError('needs a file\'s name in "quotes".', "file")
        return market | {"history": read_history(beside(file), **options)}

"""Plans from TOML. This is the only place where a plan's paths become data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.specification import Specification, fold_keys, read_toml, within
from riskpath.life import Sex, read_mortality
from riskpath.market import read_history
from riskpath.market.model import BUILTIN
from riskpath.retire.plan import Plan

EXAMPLE_NAME = "the built-in example"


def example() -> Plan:
    """Aged 60 with 1,000,000, a pension of 20,000, and a choice between stocks and a riskless bond."""
    market = {"stocks": {"mean": 0.06, "sd": 0.18}, "bonds": {"mean": 0.01, "sd": 0.0}}
    return Plan(age=60, wealth=1_000_000, income=20_000, market=market)


def load(path: PathLike, /, **changes: Any) -> Plan:
    """Read a plan and the files it names, which are relative to it. `changes` replace its top-level keys."""
    values, folder = read_toml(path), Path(path).parent
    with within(str(path)):
        values = fold_keys(values) | changes
        if isinstance(values.get("mortality"), Mapping):
            values["mortality"] = _resolve_mortality(fold_keys(values["mortality"]), values.get("sex"), folder)
        if isinstance(values.get("market"), Mapping):
            values["market"] = _resolve_history(fold_keys(values["market"]), folder)
        return Plan(**values)


class _TableFile(Specification):
    file: str
    column: str | None = None
    sex: Sex | None = None


def _resolve_mortality(mortality: dict[str, Any], sex: Any, folder: Path) -> dict[str, Any]:
    if "file" not in mortality:
        return mortality
    with within("mortality"):
        for key in {"mode", "dispersion", "makeham", "table", "q", "first_age"} & set(mortality):
            raise InputError(f"give only one of file and {key}.")
        file, column = mortality.pop("file"), mortality.pop("column", None)
        source = _TableFile(file=file, column=column, sex=mortality.get("sex", sex))
        table = read_mortality(_beside(folder, source.file), sex=source.sex, column=source.column)
    return table.model_dump(exclude_unset=True) | mortality


def _resolve_history(market: dict[str, Any], folder: Path) -> dict[str, Any]:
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
        return market | {"history": read_history(_beside(folder, file), **options)}


def _beside(folder: Path, name: str) -> Path:
    return folder / Path(name).expanduser()

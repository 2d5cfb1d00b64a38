"""A multi-state model from TOML, with the tables of rates that it names."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.layout import Column, Layout, TableChoice
from riskpath.files.reader import read_table
from riskpath.files.specification import Neighbours, fold_keys, read_toml, within
from riskpath.files.units import fractions
from riskpath.life.table_file import AGE, resolve_mortality
from riskpath.mdp.multistate.model import CERTAIN, Model
from riskpath.mdp.process import SUM_TOLERANCE, fold
from riskpath.mdp.process_file import NEXT_STATE, PROBABILITY, STATE

_FORCE = Column("force", ("intensity|mu",), low=0, high=CERTAIN)
_PROBABILITY = replace(PROBABILITY, low=0, high=1)


def load_model(path: PathLike) -> Model:
    """Read a model and the files it names, which are relative to it."""
    return read_model(path)[0]


def read_model(path: PathLike) -> tuple[Model, list[Path]]:
    """The model, and every file that went into it."""
    values, beside = read_toml(path), Neighbours(path)
    with within(str(path)):
        values = fold_keys(values)
        moves = values.get("transition", [])
        moves = [
            fold_keys(move) if isinstance(move, Mapping) else move
            for move in (moves if isinstance(moves, list) else [moves])
        ]
        for number, move in enumerate(moves, 1):
            if isinstance(move, dict) and isinstance(move.get("mortality"), Mapping):
                with within(f"transition[{number}]"):
                    move["mortality"] = resolve_mortality(fold_keys(move["mortality"]), None, beside)
        if "rates" in values:
            rates = values.pop("rates")
            options = fold_keys(rates) if isinstance(rates, Mapping) else {"file": rates}
            moves += _read_rates(beside(str(options.pop("file", ""))), TableChoice(**options))
        return Model(**values | ({"transition": moves} if moves else {})), beside.files


def _read_rates(path: Path, choice: TableChoice) -> list[dict[str, Any]]:
    """Columns `age`, `from`, `to`, and `force` or `probability`. A row for staying is checked, and otherwise not
    needed."""
    table = read_table(path, Layout(AGE, is_series=False, details=(STATE, NEXT_STATE), keyed=True), choice)
    columns = {position: column for column in (_FORCE, _PROBABILITY) for position in table.matches(column)}
    if len(columns) != 1:
        raise InputError(f"needs one of the columns force and probability; it has {table.listing()}.", table.name)
    ((position, column),) = columns.items()
    ages, rates = table.numbers(table.key, AGE), fractions(table, position, column)
    table.refuse(ages % 1 != 0, table.key, "must be a whole age.")
    kind = column.name
    origins, targets = (np.array(list(map(fold, table.texts(table.require(each))))) for each in (STATE, NEXT_STATE))
    table.refuse((origins == "") | (targets == ""), None, "needs both of its states.")
    _, group = np.unique(np.char.add(origins, ages.astype(str)), return_inverse=True)
    sums = np.bincount(group, rates)[group]
    table.refuse(
        (origins == targets) & ((kind == "force") | (np.abs(sums - 1) > SUM_TOLERANCE)),
        None,
        "is for staying, so that age's probabilities from the state must sum to 1.",
    )
    moves = []
    for start, end in dict.fromkeys(zip(origins.tolist(), targets.tolist(), strict=True)):
        rows = np.flatnonzero((origins == start) & (targets == end))
        rows = rows[np.argsort(ages[rows], kind="stable")]
        for gap in np.flatnonzero(np.diff(ages[rows]) != 1):
            earlier, later = ages[rows[gap : gap + 2]]
            cause = f"is given twice at age {later:g}." if earlier == later else f"has no rate at age {earlier + 1:g}."
            raise InputError(f"{start} to {end} {cause}", table.place(rows[gap + 1], table.key))
        if start != end:
            moves.append({"from": start, "to": end, kind: rates[rows].tolist(), "first_age": ages[rows[0]]})
    return moves

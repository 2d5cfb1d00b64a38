"""A multi-state model from TOML, with the tables of rates that it names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.specification import Neighbours, fold_keys, read_toml, within
from riskpath.files.table import read_table
from riskpath.life.table_file import resolve_mortality
from riskpath.mdp.multistate.model import CERTAIN, Model
from riskpath.mdp.process import SUM_TOLERANCE, fold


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
            moves += _read_rates(beside(str(values.pop("rates"))))
        return Model(**values | ({"transition": moves} if moves else {})), beside.files


def _read_rates(path: Path) -> list[dict[str, Any]]:
    """Columns `age`, `from`, `to`, and `force` or `probability`. A row for staying is checked, and otherwise not
    needed."""
    table = read_table(path, "age|x", "age")
    origin, to, rate = (
        table.find(f"^({names})$")
        for names in ("from( state)?|state", "(to|next)( state)?", "force|intensity|mu|prob(ability)?( %)?")
    )
    if not len(origin) == len(to) == len(rate) == 1:
        raise InputError(
            f"needs the columns age, from, to, and one of force and probability; it has {table.listing()}.", table.name
        )
    kind = "probability" if table.find("^prob") else "force"
    ages, rates, highest = table.numbers(table.key), table.numbers(rate[0]), 1 if kind == "probability" else CERTAIN
    rates /= 100 if "%" in table.columns[rate[0]] and "%" not in "".join(table.texts(rate[0])) else 1
    table.refuse((ages % 1 != 0) | (ages < 0), table.key, "must be a whole age.")
    table.refuse((rates < 0) | (rates > highest), rate[0], f"must be from 0 to {highest:g}.")
    origins, targets = (np.array([fold(text) for text in table.texts(column[0])]) for column in (origin, to))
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

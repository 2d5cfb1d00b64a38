"""Long tables: a row for each scenario and step."""

import re
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.files.table import Table


def long_index(ids: Array, steps: int) -> dict[str, Any]:
    return {"scenario": np.repeat(ids, steps), "step": np.tile(np.arange(1, steps + 1), len(ids))}


def arrange(table: Table, scenario: int, first: int, hint: str = "") -> tuple[Array, Array]:
    """The scenarios' ids in the order met, and the table's row for each step and scenario."""
    labels: Any = (
        table.cells[scenario] if isinstance(table.cells[scenario], np.ndarray) else np.array(table.texts(scenario))
    )
    table.refuse(labels != labels if labels.dtype.kind == "f" else labels == "", scenario, "is empty.")
    ids, met, index = np.unique(labels, return_index=True, return_inverse=True)
    step = table.numbers(table.key)
    cause = f"steps are whole numbers from {first}.{hint}"
    table.refuse((step < first) | (step % 1 != 0) | (step > len(table)), table.key, cause)
    steps = int(step.max()) - first + 1
    cell = index * steps + step.astype(int) - first
    cells, position, counts = np.unique(cell, return_inverse=True, return_counts=True)
    table.refuse(counts[position] > 1, table.key, "the same step of the same scenario is given twice.")
    names = np.array(table.take(np.sort(met).tolist()).texts(scenario))
    if len(cells) < len(ids) * steps or (first == 0 and steps < 2):
        gap = int(np.argmax(np.append(cells, -1) != np.arange(len(cells) + 1)))
        name = table.take([int(met[min(gap // steps, len(met) - 1)])]).texts(scenario)[0]
        raise InputError(
            f"scenario {name} has no step "
            f"{gap % max(steps, 2) + first}.{' Steps are counted, not dated.' * bool(step.min() > 1000)}",
            table.name,
        )
    whole = all(re.fullmatch(r"([1-9]\d{0,14}|0)(\.0)?", name) for name in names)
    return names.astype(float).astype(int) if whole else names, np.argsort(cell).reshape(len(ids), steps)[
        np.argsort(met)
    ].T

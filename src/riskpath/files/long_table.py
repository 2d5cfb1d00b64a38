"""Long tables: a row for each scenario and step."""

import re
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.files.labels import cell_text, words
from riskpath.files.layout import Column, Layout
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table

STEP_LENGTHS = {"month": 1 / 12, "quarter": 0.25, "year": 1.0}
_NUMBERED = "( ?(id|no|nr|num|number|index))?"
SCENARIO = Column(
    "scenario", (f"scenario{_NUMBERED}", f"(scen|scn|sim|simulation|trial|path|iteration){_NUMBERED}"), "label"
)
_COUNTERS = ("(time ?)?step", "period|t", *STEP_LENGTHS, "time")
STEP = Column("step", tuple(f"(proj |projection )?({name}){_NUMBERED}" for name in _COUNTERS))
LONG = Layout(STEP, LARGE, is_series=False, labels=(SCENARIO,))


def long_index(ids: Array, steps: int) -> dict[str, Any]:
    return {"scenario": np.repeat(ids, steps), "step": np.tile(np.arange(1, steps + 1), len(ids))}


def stated_length(table: Table) -> float | None:
    """Of a step in years, where the name of the column that counts them tells it."""
    return next((STEP_LENGTHS[word] for word in words(table.columns[table.key]).split() if word in STEP_LENGTHS), None)


def arrange(table: Table, scenario: int, first: int, hint: str = "") -> tuple[Array, Array]:
    """The scenarios' ids in the order met, and the table's row for each step and scenario."""
    cells = table.cells[scenario]
    labels: Any = cells if isinstance(cells, np.ndarray) else np.array(table.texts(scenario))
    table.refuse(labels != labels if labels is cells else labels == "", scenario, "is empty.")
    ids, met, index = np.unique(labels, return_index=True, return_inverse=True)
    step = table.numbers(table.key)
    cause = f"steps are whole numbers from {first}.{hint}"
    table.refuse((step < first) | (step % 1 != 0) | (step > len(table)), table.key, cause)
    steps = int(step.max()) - first + 1
    slot = index * steps + step.astype(int) - first
    slots, position, counts = np.unique(slot, return_inverse=True, return_counts=True)
    table.refuse(counts[position] > 1, table.key, "the same step of the same scenario is given twice.")
    names = np.array(list(map(cell_text, ids.tolist())))
    if len(slots) < len(ids) * steps or (first == 0 and steps < 2):
        gap = int(np.argmax(np.append(slots, -1) != np.arange(len(slots) + 1)))
        cause = f"scenario {names[min(gap // steps, len(ids) - 1)]} has no step {gap % max(steps, 2) + first}."
        raise InputError(cause + " Steps are counted, not dated." * bool(step.min() > 1000), table.name)
    are_whole = all(re.fullmatch(r"([1-9]\d{0,14}|0)(\.0)?", name) for name in names)
    order = np.argsort(met)
    return (names.astype(float).astype(int) if are_whole else names)[order], np.argsort(slot).reshape(-1, steps)[
        order
    ].T

"""Anyone's scenario and cash-flow exports: long tables whose other columns may be called anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.long_table import arrange
from riskpath.files.numbers import is_number
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table, TableSource, read_table, words
from riskpath.market.scenarios import STEP_LENGTHS

MAX_COLUMNS, MAX_STEPS, _LARGEST = 64, 1500, 1e18
_NUMBERED = "( ?(id|no|nr|num|number|index))?"
_SCENARIO = [f"scenario{_NUMBERED}", f"(scen|scn|sim|simulation|trial|path|iteration){_NUMBERED}"]
# The likeliest to count steps comes first.
_TIME = [f"(proj |projection )?({name}){_NUMBERED}" for name in ("(time ?)?step", "period|t", *STEP_LENGTHS, "time")]
_MISSING = re.compile(r"nan|n a|na|null|none|inf|div 0|value|ref|num|error|")


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    columns: tuple[str, ...]
    ids: Array
    values: Floats
    """By step, column and scenario."""
    length: float | None
    """Of a step in years, where the file tells it."""

    @property
    def title(self) -> str:
        return PurePath(self.name).name

    def pick(self, scenarios: Array) -> "Series":
        return replace(self, ids=self.ids[scenarios], values=self.values[..., scenarios])

    def position(self, column: str, option: str) -> int:
        names = [words(name) for name in self.columns]
        if words(column) not in names:
            raise InputError(f"{self.title} has no column {column!r}; it has {', '.join(self.columns)}.", option)
        return names.index(words(column))


def read_series(source: TableSource, wanted: Sequence[str] | None = None) -> Series:
    """The columns that are `wanted`, or else every column of numbers."""
    table = read_table(source, "|".join(_TIME), "step", LARGE)
    times = _matching(table, _TIME)
    table = replace(table, key=times[0])
    if not (scenario := _matching(table, _SCENARIO)):
        raise InputError(f"needs a column named scenario; it has {table.listing()}.", table.name)
    first = int(table.numbers(table.key).min() != 0)
    ids, order = arrange(table, scenario[0], first)
    columns = [table.named(name) for name in wanted] if wanted else _numeric(table, [*times, scenario[0]])
    if len(order) > MAX_STEPS + 1 - first or len(columns) > MAX_COLUMNS:
        raise InputError(f"is over the limit of {MAX_STEPS:,} steps or {MAX_COLUMNS} columns of numbers.", table.name)
    values = np.stack([_numbers(table, column, order[1 - first :])[order] for column in columns], axis=1)
    if not first:
        if not np.array_equal(values[0], np.broadcast_to(values[0, :, :1], values[0].shape), equal_nan=True):
            raise InputError(
                "differs between scenarios at step 0, so it is no starting state. Count from 1.", table.name
            )
        warn(f"{table.name}: left out step 0, which is the same in every scenario. Present values do not count it.")
    length = next(
        (STEP_LENGTHS[word] for word in words(table.columns[table.key]).split() if word in STEP_LENGTHS), None
    )
    return Series(table.name, tuple(table.columns[column] for column in columns), ids, values[1 - first :], length)


def positions_in(scenarios: Series, flows: Series, *, every: bool = True) -> Array:
    """Where each scenario of `flows` is among `scenarios`. With `every`, each of those must have flows."""
    places = {str(name): place for place, name in enumerate(scenarios.ids.tolist())}
    given = [str(name) for name in flows.ids.tolist()]
    unmatched = [(flows, scenarios, [name for name in given if name not in places])]
    if every:
        unmatched.append((scenarios, flows, sorted(places.keys() - set(given), key=places.__getitem__)))
    for own, other, names in unmatched:
        if names:
            more = f" and {len(names) - 5:,} more" * (len(names) > 5)
            listed = f"scenario{'s' * (len(names) > 1)} {', '.join(names[:5])}{more}"
            raise InputError(f"lacks {listed} of {own.name}. The two must hold the same scenarios.", other.name)
    if len(flows.values) != len(scenarios.values):
        cause = f"has {len(flows.values)} steps, and {scenarios.name} has {len(scenarios.values)}. They must match."
        raise InputError(cause, flows.name)
    if flows.length and scenarios.length and flows.length != scenarios.length:
        raise InputError(f"counts in other steps than {scenarios.name}.", flows.name)
    return np.array([places[name] for name in given])


def _matching(table: Table, patterns: Sequence[str]) -> list[int]:
    names = [words(name) for name in table.columns]
    return [column for pattern in patterns for column, name in enumerate(names) if re.fullmatch(pattern, name)]


def _numeric(table: Table, keys: list[int]) -> list[int]:
    """A column with even one number in it is taken, so that a stray word in it is an error and not a lost column."""
    chosen, labels = [], [column for column in keys if column not in (keys[0], keys[-1])]
    for column, (name, cells) in enumerate(zip(table.columns, table.cells, strict=True)):
        if column in keys:
            continue
        distinct = {1.0} if isinstance(cells, np.ndarray) or is_number(cells[0]) else set(cells)
        if re.fullmatch(r"(unnamed \d+)?", words(name)):
            # What pandas writes for an index is no variable.
            if any(distinct) and np.any(np.diff(table.numbers(column)) != 1):
                raise InputError(f"column {column + 1} holds data and has no name.", table.name)
        elif any(map(is_number, distinct)) or all(_MISSING.fullmatch(words(cell)) for cell in distinct):
            chosen.append(column)
        else:
            labels.append(column)
    if labels:
        warn(f"{table.name}: did not use {table.listing(labels)}, which only label rows.")
    if not chosen:
        raise InputError(f"has no column of numbers beside the scenario and the step: {table.listing()}.", table.name)
    return [table.named(table.columns[column]) for column in chosen]


def _numbers(table: Table, column: int, needed: Array) -> Floats:
    numbers, faulty = table.numbers(column, blanks=True), np.zeros(len(table), bool)
    faulty[needed] = np.isnan(numbers[needed])
    table.refuse(faulty, column, "is empty, and needs a number.")
    table.refuse(np.abs(numbers) > _LARGEST, column, f"is over the limit of {_LARGEST:g}.")
    return numbers

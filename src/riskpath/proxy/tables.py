"""Anyone's scenario and cash-flow exports: long tables whose other columns may be called anything."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import words
from riskpath.files.layout import Column
from riskpath.files.long_table import LONG, SCENARIO, STEP, arrange, stated_length
from riskpath.files.numbers import is_number
from riskpath.files.reader import read_table
from riskpath.files.table import Table, TableSource

MAX_COLUMNS, MAX_STEPS = 64, 1500
_FIGURE = Column("", low=-1e18, high=1e18)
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
    table = read_table(source, LONG)
    if not (scenario := table.matches(SCENARIO)):
        raise InputError(f"needs a column named scenario; it has {table.listing()}.", table.name)
    first = int(table.numbers(table.key).min() != 0)
    ids, order = arrange(table, scenario[0], first)
    columns = list(map(table.require, wanted)) if wanted else _numeric(table, scenario[0])
    if len(order) > MAX_STEPS + 1 - first or len(columns) > MAX_COLUMNS:
        raise InputError(f"is over the limit of {MAX_STEPS:,} steps or {MAX_COLUMNS} columns of numbers.", table.name)
    values = np.stack([_numbers(table, column, order[1 - first :])[order] for column in columns], axis=1)
    if not first:
        if not np.array_equal(values[0], np.broadcast_to(values[0, :, :1], values[0].shape), equal_nan=True):
            raise InputError(
                "differs between scenarios at step 0, so it is no starting state. Count from 1.", table.name
            )
        warn(f"{table.name}: left out step 0, which is the same in every scenario. Present values do not count it.")
    return Series(table.name, tuple(map(table.heading, columns)), ids, values[1 - first :], stated_length(table))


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


def _numeric(table: Table, scenario: int) -> list[int]:
    """A column with even one number in it is taken, so that a stray word in it is an error and not a lost column."""
    chosen, labels = [], []
    for position in table.others(scenario):
        name = table.heading(position)
        distinct = {"0"} if table.share_of_numbers(position) else set(table.texts(position))
        if re.fullmatch(r"(unnamed \d+)?", words(name)):
            # What pandas writes for an index is no variable.
            if any(distinct) and np.any(np.diff(table.numbers(position)) != 1):
                raise InputError(f"column {position + 1} holds data and has no name.", table.name)
        elif not STEP.among([name]) and (
            any(map(is_number, distinct)) or all(map(_MISSING.fullmatch, map(words, distinct)))
        ):
            chosen.append(table.require(name))
        else:
            labels.append(position)
    if labels:
        warn(f"{table.name}: did not use {table.listing(labels)}, which only label rows.")
    if not chosen:
        raise InputError(f"has no column of numbers beside the scenario and the step: {table.listing()}.", table.name)
    return chosen


def _numbers(table: Table, position: int, needed: Array) -> Floats:
    numbers, faulty = table.numbers(position, _FIGURE, blanks=True), np.zeros(len(table), bool)
    faulty[needed] = np.isnan(numbers[needed])
    table.refuse(faulty, position, "is empty, and needs a number.")
    return numbers

"""Processes, logs of experience and policies, from tables."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.layout import Column, Layout, Rate
from riskpath.files.reader import read_table
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table, TableSource
from riskpath.files.units import fractions
from riskpath.mdp.process import Policy, Process, build, fold

ProcessLike: TypeAlias = "Process | TableSource"

STATE = Column("state", ("(from |current )?states?|from",), "label")
NEXT_STATE = Column("next_state", ("(next|to|new) ?states?|state ?next|next|to",), "label")
PROBABILITY = Column(
    "probability", ("(transition )?(prob(s|ability|abilities)?|chance)|p",), rate=Rate(1, 1, needs_heading=True)
)
_ACTION = Column("action", ("(action|decision|choice)s?",), "label")
_REWARD = Column("reward", ("(reward|cash ?flow|payoff)s?",))
_COUNT = Column("count", (r"counts?|n|freq(uency)?|lives|exposure|weight|number( of \w+)?",))
_COLUMNS = (_ACTION, NEXT_STATE, PROBABILITY, _REWARD, _COUNT)
_OWN_OUTPUT = Column("value", (r"unnamed \d+|exact|standard error",))
_LAYOUT = Layout(STATE, LARGE, is_series=False, details=(NEXT_STATE,), labels=(_ACTION,))


@dataclass(frozen=True, eq=False)
class Log:
    """Observed transitions, as the process that has exactly their frequencies."""

    process: Process
    exposure: Floats
    """How often each pair was observed."""

    def as_logged(self) -> Floats:
        """The weights of the policy that the log shows."""
        return self.exposure / np.bincount(self.process.state_of, self.exposure)[self.process.state_of]


def read_process(source: ProcessLike) -> Process:
    """Columns `state`, `action`, `next_state`, `probability` and `reward`. With no `action`, there is no choice."""
    return source if isinstance(source, Process) else _process(_read(source))


def read_experience(source: "ProcessLike | Log") -> Process | Log:
    """A process if it has a `probability` column, and otherwise a log: a row for each move, or for `count` alike."""
    if isinstance(source, Process | Log):
        return source
    table = _read(source)
    if table.find(PROBABILITY) is not None:
        return _process(table)
    column = table.find(_COUNT)
    counts = np.ones(len(table)) if column is None else table.numbers(column)
    table.refuse((counts < 0) | ~counts.any(), column, "must be above zero, or zero for a move that was not seen.")
    if not counts.all():
        table, counts = table.take(np.flatnonzero(counts)), counts[counts > 0]
    exposures: list[Array] = []

    def frequencies(pairs: Array) -> Floats:
        index = np.unique(pairs, return_inverse=True)[1]
        exposures.append(np.bincount(index, counts))
        return counts / exposures[-1][index]

    return Log(_built(table, frequencies), exposures[-1])


def read_policy(source: "Policy | TableSource") -> Policy:
    """Columns `state`, `action` and, for a policy that draws lots, `probability`."""
    if isinstance(source, Mapping):
        return source
    table = _read(source)
    position = table.find(PROBABILITY)
    weights = np.ones(len(table)) if position is None else fractions(table, position, PROBABILITY)
    policy: dict[str, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
    for state, action, weight in zip(
        _labels(table, table.key), table.texts(table.require(_ACTION)), weights, strict=True
    ):
        policy[state][action or None] += weight
    return policy


def _read(source: Any) -> Table:
    table = read_table(source, _LAYOUT)
    known = (*_COLUMNS, _OWN_OUTPUT)
    named = [each for each in table.others() if table.columns[each]]
    if unused := [each for each in named if not any(column.among([table.columns[each]]) for column in known)]:
        names = ", ".join(column.name for column in _COLUMNS)
        warn(f"{table.name}: did not use {table.listing(unused)}. The columns read are state, {names}.")
    return table


def _labels(table: Table, column: int) -> list[str]:
    texts = table.texts(column)
    if "" in texts:
        table.refuse(np.array(texts) == "", column, "is empty. Name the state that a process ends in, such as end.")
    return texts


def _process(table: Table) -> Process:
    probability = fractions(table, table.require(PROBABILITY), PROBABILITY)
    return _built(table, lambda _: probability)


def _built(table: Table, probabilities: Callable[[Array], Floats]) -> Process:
    """Labels that differ only in case or spacing are one, unless the table makes sense only with them apart."""
    column, reward = table.find(_ACTION), table.numbers(table.require(_REWARD))
    states = _labels(table, table.key) + _labels(table, table.require(NEXT_STATE))
    actions = ["continue"] * len(table) if column is None else _labels(table, column)

    def attempt(key: Callable[[str], str]) -> tuple[Process, list[str]]:
        (state_names, state, merged), (action_names, action, more) = _number(states, key), _number(actions, key)
        start, end = np.split(state, 2)
        chances = probabilities(start * len(action_names) + action)
        return build(table.name, state_names, action_names, start, action, end, chances, reward), merged + more

    try:
        process, merged = attempt(fold)
    except InputError as error:
        try:
            return attempt(str)[0]
        except InputError:
            raise error from None
    if merged:
        warn(f"{table.name}: read {', '.join(merged[:5])}{' and the like' * (len(merged) > 5)}.")
    return process


def _number(texts: list[str], key: Callable[[str], str]) -> tuple[list[str], Array, list[str]]:
    """The distinct labels in the order met, each text's place among them, and the spellings that were merged."""
    names: dict[str, tuple[int, str]] = {}
    places = {text: names.setdefault(key(text), (len(names), text)) for text in dict.fromkeys(texts)}
    merged = [f"{text!r} as {first!r}" for text, (_, first) in places.items() if text != first]
    return [first for _, first in names.values()], np.array([places[text][0] for text in texts]), merged

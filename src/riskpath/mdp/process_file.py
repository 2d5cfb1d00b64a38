"""Processes, logs of experience and policies, from tables."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table, TableSource, read_table, words
from riskpath.mdp.process import Policy, Process, build, fold

ProcessLike: TypeAlias = "Process | TableSource"

_COLUMNS = {
    "action": "(action|decision|choice)s?",
    "next_state": "(next|to|new) ?states?|state ?next|next|to",
    "probability": "(transition )?(prob(s|ability|abilities)?|chance)( %)?|p",
    "reward": "(reward|cash ?flow|payoff)s?",
    "count": "counts?|n|freq(uency)?|lives|exposure|weight|number( of \\w+)?",
}
_STATE = "(from |current )?states?|from"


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
    if _column(table, "probability", False) is not None:
        return _process(table)
    column = _column(table, "count", False)
    counts = np.ones(len(table)) if column is None else table.numbers(column)
    table.refuse((counts < 0) | ~counts.any(), column, "must be above zero, or zero for a move that was not seen.")
    if not counts.all():
        table, counts = table.take(np.flatnonzero(counts).tolist()), counts[counts > 0]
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
    column = _column(table, "probability", False)
    weights = np.ones(len(table)) if column is None else table.numbers(column)
    policy: dict[str, dict[Any, float]] = defaultdict(lambda: defaultdict(float))
    for state, action, weight in zip(
        _labels(table, table.key), table.texts(_column(table, "action")), weights, strict=True
    ):
        policy[state][action or None] += weight
    return policy


def _read(source: Any) -> Table:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        raise InputError(f"needs a file or a pandas table, not {type(source).__name__}.")
    table = read_table(source, _STATE, "state", LARGE, labels=True)
    known = table.find(f"^({'|'.join(_COLUMNS.values())}|unnamed \\d+|value|exact|standard error|)$")
    if unused := [column for column in table.find("") if column not in known]:
        warn(f"{table.name}: did not use {table.listing(unused)}. The columns read are state, {', '.join(_COLUMNS)}.")
    return table


def _column(table: Table, name: str, needed: bool = True) -> Any:
    found = table.find(f"^{words(name)}$") or table.find(f"^({_COLUMNS[name]})$")
    if len(found) > 1 or (needed and not found):
        raise InputError(f"needs one column named {name}; it has {table.listing()}.", table.name)
    return found[0] if found else None


def _labels(table: Table, column: int) -> list[str]:
    texts = table.texts(column)
    if "" in texts:
        table.refuse(np.array(texts) == "", column, "is empty. Name the state that a process ends in, such as end.")
    return texts


def _process(table: Table) -> Process:
    probability = table.numbers(_column(table, "probability"))
    return _built(table, lambda _: probability)


def _built(table: Table, probabilities: Callable[[Array], Floats]) -> Process:
    """Labels that differ only in case or spacing are one, unless the table makes sense only with them apart."""
    column, reward = _column(table, "action", False), table.numbers(_column(table, "reward"))
    states = _labels(table, table.key) + _labels(table, _column(table, "next_state"))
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

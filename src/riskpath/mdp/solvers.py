"""Exact solutions of Bellman's equation, v = max over actions of (r + discount P v).

After any backup Tv, the optimum lies between Tv + c min(Tv - v) and Tv + c max(Tv - v), with c = discount / (1 -
discount) (MacQueen 1966). Every method stops on that bound, so they differ only in how they move v between backups.
"""

import time
from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.files.table import TableSource
from riskpath.mdp.chain import Chain
from riskpath.mdp.process import Policy, Process
from riskpath.mdp.process_file import ProcessLike, read_policy, read_process
from riskpath.mdp.solution import Solution
from riskpath.parallel import serial_blas

MODIFIED, POLICY, VALUE, BACKWARD = (
    "modified-policy-iteration",
    "policy-iteration",
    "value-iteration",
    "backward-induction",
)
MAX_CELLS = 20_000_000
_NAMES = {
    "modified": MODIFIED,
    "mpi": MODIFIED,
    "policy": POLICY,
    "pi": POLICY,
    "value": VALUE,
    "vi": VALUE,
    "backward": BACKWARD,
}
_MOST_ITERATIONS = {MODIFIED: 10_000, POLICY: 10_000, VALUE: 1_000_000}
_PARTIAL = 0.1
_FINEST_PARTIAL = 1e-6
_ROUNDS_BEFORE_SHORTCUT = 12
"""Policy iteration seldom needs more, unless a gain has to travel along a chain."""
_MOST_UNDISCOUNTED_BACKUPS = 1000


class NotConverged(InputError):
    """The iterations ran out before the error was within the tolerance."""


def solve(
    process: ProcessLike,
    discount: float,
    *,
    method: str | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    horizon: int | None = None,
    final_values: Mapping[Any, float] | None = None,
) -> Solution:
    """The best policy and its values, each within `tolerance` of the truth: by default 1e-6 or nine digits, whichever
    is finer, as far as rounding allows. With a `horizon`, there are that many decisions, and then `final_values`."""
    chosen = _method(method, horizon)
    check_discount(discount)
    if tolerance is not None and not 0 < tolerance < np.inf:
        raise InputError(f"must be above zero, not {tolerance:g}.", "tolerance")
    if max_iterations is not None and max_iterations < 1:
        raise InputError(f"must be at least 1, not {max_iterations}.", "max iterations")
    if final_values and horizon is None:
        raise InputError("need a horizon.", "final values")
    process, discount = read_process(process), float(discount)
    started = time.perf_counter()
    if horizon is not None:
        found = _backward(process, discount, horizon, final_values or {})
    else:
        search = _Search(process, discount, tolerance, max_iterations or _MOST_ITERATIONS[chosen])
        with serial_blas():
            found = search.discounted(chosen) if discount < 1 else search.undiscounted(chosen)
    return Solution(process, discount, chosen, *found, time.perf_counter() - started)


def evaluate(process: ProcessLike, policy: "Policy | TableSource", discount: float, **options: Any) -> Solution:
    """The values of following a policy: for each state an action, or each action's probability. Takes `solve`'s
    options."""
    process = read_process(process)
    return solve(process.under(process.weights(read_policy(policy))), discount, **options).as_evaluation()


def check_discount(discount: float) -> None:
    if not 0 <= discount <= 1:
        raise InputError(
            f"must be from 0 to 1, not {discount:g}. For interest of 5%, it is 1/1.05 = 0.952381.", "discount"
        )


def _method(method: str | None, horizon: int | None) -> str:
    usual = MODIFIED if horizon is None else BACKWARD
    name = usual if method is None else _NAMES.get(words(method), words(method).replace(" ", "-"))
    if name not in _NAMES.values():
        raise InputError(f"must be one of {', '.join(dict.fromkeys(_NAMES.values()))}, not {method!r}.", "method")
    if (name == BACKWARD) != (horizon is not None):
        raise InputError(f"a horizon and {BACKWARD} go together.", "method")
    return name


def _rounding_share(process: Process) -> float:
    """The most that one backup can be off, as a share of the largest figure in it."""
    return (process.widest + 3) * 2.0**-53


def _backward(
    process: Process, discount: float, horizon: int, final: Mapping[Any, float]
) -> tuple[Floats, Array, float, int]:
    states = len(process.states)
    if not 1 <= horizon <= min(MAX_CELLS // states, 1_000_000):
        raise InputError(f"must be from 1 to {min(MAX_CELLS // states, 1_000_000):,} for {states:,} states.", "horizon")
    values, chosen = np.zeros((horizon + 1, states)), np.tile(process.first_pairs, (horizon, 1))
    places = {str(state): place for place, state in enumerate(process.states)} if final else {}
    for state, value in final.items():
        if str(state) not in places or process.terminal[places[str(state)]] or not np.isfinite(value):
            raise InputError("must be a state with rows of its own, and have a finite value.", f"final values, {state}")
        values[-1, places[str(state)]] = value
    share, bound, chain = _rounding_share(process), 0.0, Chain(process, discount, process.first_pairs)
    largest = np.abs(process.rewards).max()
    for step in reversed(range(horizon)):
        rounding = share * (np.abs(values[step + 1]).max() + largest)
        values[step], chosen[step] = chain.back_up(values[step + 1], rounding)[0], chain.chosen
        bound = max(bound, discount * bound + rounding)
    return values[:-1], chosen, float(bound), horizon


class _Search:
    def __init__(self, process: Process, discount: float, tolerance: float | None, limit: int) -> None:
        self._process, self._discount, self._tolerance, self._limit = process, discount, tolerance, limit
        self._share = _rounding_share(process)

    def discounted(self, method: str) -> tuple[Floats, Array, float, int]:
        process, discount = self._process, self._discount
        values, chosen, reach = np.zeros(len(process.states)), process.first_pairs, discount / (1 - discount)
        chain, rounding, least, partial = Chain(process, discount, chosen), 0.0, np.inf, _PARTIAL
        for iteration in range(1, self._limit + 1):
            later, changes = chain.back_up(values, rounding)
            change = later - values
            low, high = float(change.min()), float(change.max())
            level = reach * (low + high) / 2
            largest = float(max(later.max(), -later.min()))
            rounding = self._share * (2 * largest + max(high, -low))
            floor = rounding / (1 - discount) + abs(level) * 2.0**-51
            bound, tolerance = reach * (high - low) / 2 + floor, self._allowed(largest + abs(level), floor)
            if bound <= tolerance:
                return np.where(chosen < 0, 0, later + level), chosen, bound, iteration
            if high - low <= 2 * rounding:
                break
            if method == VALUE:
                values = later
                continue
            # A rough evaluation will do while the policy is changing, unless that has stopped making progress.
            if high - low >= least:
                partial = max(partial / 2, _FINEST_PARTIAL)
            least = min(least, high - low)
            final = max((tolerance - floor) / reach, rounding)
            target = max(partial * (high - low), final) if method == MODIFIED and changes else final
            values = chain.solve(chain.rewards, later, target)
        raise self._stopped(method, iteration, bound, tolerance)

    def undiscounted(self, method: str) -> tuple[Floats, Array, float, int]:
        """Policy iteration from a policy that ends. One step's error counts once for each step that is left."""
        from riskpath.mdp.endings import ended, refuse_endless, refuse_idling, way_to_end

        process = self._process
        over = ended(process)
        refuse_endless(process, over)
        chain = Chain(process, 1.0, way_to_end(process, over, np.arange(len(process.action_of))))
        values = np.zeros(len(over))
        steps_left = np.zeros(len(over))
        most_rounds = _MOST_ITERATIONS[POLICY] if method == VALUE else self._limit
        for rounds in count(1):
            rewards = chain.rewards
            steps_left = chain.solve((~over).astype(float), steps_left, 1e-3)
            longest = 1.01 * float(steps_left.max())
            # The first pass finds how large the values are, and so how closely the second can find them.
            values = chain.solve(rewards, values, self._share * np.abs(rewards).max() * (1 + longest))
            rounding = self._share * float(np.abs(values).max() + np.abs(rewards).max())
            values = chain.solve(rewards, values, rounding)
            if rounds == 1:
                first_values = values

            slack = 4 * rounding * (1 + longest)
            later, changes = chain.back_up(values, slack)
            bound = float(np.abs(later - values).max() + rounding) * longest
            if not changes:
                break
            refuse_endless(process, over, chain.chosen)
            if rounds >= most_rounds:
                raise self._stopped(method, rounds, np.inf, self._allowed(np.abs(values).max(), 0))
            if rounds == _ROUNDS_BEFORE_SHORTCUT:
                chain = Chain(process, 1.0, self._shortcut(over, values, chain.chosen))

        refuse_idling(process, over, values, slack)
        scale = np.abs(values).max()
        tolerance = self._allowed(scale, min(bound, 1e-5 * scale + 1e-12))
        if not bound <= tolerance:
            raise self._stopped(method, rounds, bound, tolerance)
        policy = np.where(over, process.first_pairs, chain.chosen)
        if method != VALUE:
            return values, policy, bound, rounds

        # With no discount, backups give no bound of their own, so they are measured against the answer above.
        swept = first_values
        for iteration in range(1, min(self._limit, _MOST_UNDISCOUNTED_BACKUPS) + 1):
            swept = chain.back_up(swept, slack)[0]
            error = float(np.abs(swept - values).max()) + bound
            if error <= tolerance:
                return swept, policy, error, iteration
        if iteration == self._limit:
            raise self._stopped(method, self._limit, error, tolerance)
        # A chain needs a backup for each of its steps, only to reach what is already known.
        return values, policy, bound, iteration

    def _shortcut(self, over: Array, values: Floats, chosen: Array) -> Array:
        """A choice that ends, as the `chosen` one does, and is likely to be much nearer the best."""
        from riskpath.mdp.endings import way_to_end
        from riskpath.mdp.interior_point import promising_pairs

        promising = promising_pairs(self._process, over, values)
        if promising is None:
            return chosen
        suggested = way_to_end(self._process, over, promising)
        return np.where(suggested >= 0, suggested, chosen)

    def _allowed(self, largest: float, floor: float) -> float:
        return self._tolerance or max(min(1e-6, 1e-9 * float(largest)), 4 * floor)

    def _stopped(self, method: str, iterations: int, bound: float, tolerance: float) -> NotConverged:
        if iterations < self._limit:
            cause = f"rounding alone allows an error of {bound:.3g}, so a tolerance of {tolerance:.3g} cannot be met."
        else:
            known = f"the error may still be {bound:.3g}, against a tolerance of {tolerance:.3g}"
            cause = (
                f"after {iterations:,} iterations of {method}, "
                f"{known if bound < np.inf else 'the policy is still changing'}. Allow more, or use another method."
            )
        return NotConverged(cause, self._process.name)

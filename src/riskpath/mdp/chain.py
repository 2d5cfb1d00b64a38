"""One choice of actions: its value, from the linear equations v = r + discount P v, and its improvement."""

import math
from typing import TYPE_CHECKING

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.mdp import sweeps
from riskpath.mdp.elimination import Ordering, eliminate, elimination_work, narrow_ordering
from riskpath.mdp.process import Process

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK, _MEMORY, _MOST_SWEEPS = 6, 2, 20_000
_SWEEPS_BEFORE_REORDERING = 200
"""Finding a better order of the states costs about as much as this many sweeps."""


class Chain:
    """States whose choice is -1 are worth nothing, and keep that choice."""

    def __init__(self, process: Process, discount: float, chosen: Array) -> None:
        self.chosen, self._discount, self._offsets, count = chosen, discount, process.offsets, len(chosen)
        self._outcomes = process.rows, process.next_states, process.probabilities, process.rewards
        self._ends, self._held = bool(chosen.min() < 0), np.full(count, -1)
        # Rows of one length let the processor foresee where each ends, which is worth a little padding.
        widths = np.full(count, process.widest, np.uint32)
        if count * process.widest > 1.3 * process.rows[-1] * count / len(process.rewards):
            widths = np.maximum.reduceat(np.append(np.diff(process.rows), np.uint32(0)), process.offsets[:-1])
        starts = np.append(0, (widths * (chosen >= 0)).cumsum()).astype(np.uint32)
        self._matrix = starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1])
        self._rewards, self._leads, self._spare = np.zeros(count), np.where(chosen < 0, np.inf, 0), np.empty(count)
        self._last: Floats | None = None
        self._work, self._factors = 0.0, np.empty((0, 2))
        self._reordered_work = 0.0

    @property
    def rewards(self) -> Floats:
        """Each state's mean, under the present choice."""
        sweeps.pack(self._outcomes, self._discount, self.chosen, self._held, (*self._matrix, self._rewards))
        return self._rewards

    def back_up(self, values: Floats, slack: float) -> tuple[Floats, int]:
        """Each state's best value one step back, and how many choices changed.

        A choice's lead falls by no more than the spread of the change in values, so most need no second look
        (Hastings and van Nunen 1977).
        """
        result = np.zeros(len(values)) if self._last is None else self._swept(self.rewards, values, 1)
        if self._last is not None:
            self._leads -= self._discount * self._spread(values, self._last)
        self._last = values
        return result, sweeps.back_up(
            self._offsets, self._outcomes, self._discount, values, self.chosen, slack, self._leads, result
        )

    def solve(self, rewards: Floats, values: Floats, target: float) -> Floats:
        """From a guess, until one more sweep would move all states alike to within `target`, or rounding stops it.

        Sweeps suit a chain that soon forgets its state, and elimination one that moves by small steps. The rate at
        which the sweeps close in says which is cheaper.
        """
        last, times, done = np.inf, 2, 0
        mixer = _Mixer(self._ends)
        while True:
            later = self._swept(rewards, values, times)
            spread, done = self._spread(later, self._spare), done + times
            rate = min((spread / last) ** (1 / times), self._discount) if last < np.inf else 0.5
            if spread <= target or spread <= 2.0**-50 * max(later.max(), -later.min()):
                return later
            needed = math.log(max(target, 1e-300) / spread) / math.log(rate) if rate < 1 else np.inf
            if needed > 30 and done > 2 and (widths := self._narrow(needed, done)) is not None:
                return later + sweeps.eliminate(
                    *self._matrix, widths, self._factors, self._swept(rewards, later, 1) - later
                )
            if needed > 30 and done > _SWEEPS_BEFORE_REORDERING and (ordering := self._reordered(needed, done)):
                return later + eliminate(self._moves(), self._swept(rewards, later, 1) - later, ordering)
            if done > _MOST_SWEEPS:
                return later + self._factorised(self._swept(rewards, later, 1) - later)
            block = _BLOCK * 2 ** int(math.log(1 + done / 64, 4))
            values = mixer(values, later, times) if times >= _BLOCK else later
            last, times = spread, block if needed > _BLOCK or times >= _BLOCK else max(math.ceil(needed), 2)

    def _swept(self, rewards: Floats, values: Floats, times: int) -> Floats:
        result = np.empty(len(values))
        sweeps.sweep(*self._matrix, rewards, values, times, result, self._spare)
        return result

    def _spread(self, one: Floats, other: Floats) -> float:
        return float(np.ptp(np.subtract(one, other, out=self._spare)))

    def _affordable(self, sweeps_needed: float, done: int) -> float:
        """The work that mixed sweeps would take, where plain ones take so many."""
        return max(min(5 * math.sqrt(sweeps_needed), 500), done) * len(self._matrix[1]) + 1e5

    def _narrow(self, sweeps_needed: float, done: int) -> "Array | None":
        """The envelope of the states in their own order, if eliminating within it is affordable."""
        affordable = self._affordable(sweeps_needed, done)
        if self._work > affordable:
            return None
        widths = sweeps.envelope(*self._matrix[:2])
        self._work = elimination_work(widths)
        if self._work > affordable:
            return None
        if len(self._factors) < widths.sum():
            self._factors = np.empty((widths.sum() * 9 // 8, 2))
        return widths

    def _reordered(self, sweeps_needed: float, done: int) -> Ordering | None:
        """A better order of the states, if eliminating in it is affordable."""
        affordable = self._affordable(sweeps_needed, done)
        if self._reordered_work > affordable:
            return None
        ordering = narrow_ordering(self._moves())
        self._reordered_work = elimination_work(ordering.widths)
        return ordering if self._reordered_work <= affordable else None

    def _moves(self) -> "csr_array":
        """The discounted chance of each next state, under the present choice."""
        from scipy import sparse

        starts, columns, weights = self._matrix
        count = len(self.chosen)
        return sparse.csr_array((weights.copy(), columns.astype(np.int32), starts.astype(np.int32)), (count, count))

    def _factorised(self, residual: Floats) -> Floats:
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        return spsolve((sparse.eye_array(len(residual)) - self._moves()).tocsc(), residual)


class _Mixer:
    """Anderson's (1965) mixing: the blend of the last few results whose changes most nearly cancel.

    A block of sweeps leaves only a few slow modes, and those are what a blend can remove.
    """

    def __init__(self, ends: bool) -> None:
        self._ends, self._times = ends, 0
        self._past: list[tuple[Floats, Floats]] = []

    def __call__(self, before: Floats, after: Floats, times: int) -> Floats:
        change = after - before
        if not self._ends:
            # A level that all states share can be left for the solver's bounds to supply.
            change -= change.mean()
        self._past, self._times = [*self._past[-_MEMORY:] * (times == self._times), (after, change)], times
        if len(self._past) == 1:
            return after
        products = np.array([[one @ other for _, one in self._past] for _, other in self._past])
        sizes = np.sqrt(np.diag(products)) + 1e-150
        correlations = products / np.outer(sizes, sizes) + 1e-10 * np.eye(len(sizes))
        shares = sizes.min() / sizes  # At most 1, so that a change of nothing cannot overflow the weights.
        weights = np.linalg.solve(correlations, shares) * shares
        *others, last = (
            weight * result for weight, (result, _) in zip(weights / weights.sum(), self._past, strict=True)
        )
        return sum(others, last)

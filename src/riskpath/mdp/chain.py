"""The value of one fixed choice of actions: the linear equations v = r + discount P v."""

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.mdp import sweeps
from riskpath.mdp.process import Process

_SLOW, _MOST_KRYLOV_STEPS = 0.7, 150


class Chain:
    """Uses the cheapest of three ways that works, and remembers those that did not.

    Plain sweeps suit a chain that soon forgets its state. One that moves by small steps needs a Krylov method, and
    what defeats that is nearly always sparse enough to factorise.
    """

    def __init__(self, process: Process, discount: float) -> None:
        self._process, self._discount, self._way = process, discount, 0

    def choose(self, chosen: Array) -> Floats:
        """Returns each state's mean reward."""
        process = self._process
        self._matrix = sweeps.restrict(process.rows, process.next_states, process.probabilities, self._discount, chosen)
        self._ends = bool(chosen.min() < 0)
        return np.where(chosen < 0, 0, process.rewards[chosen])

    def solve(self, rewards: Floats, values: Floats, target: float) -> Floats:
        """From a guess, until one more sweep would move all states alike to within `target`."""
        last = np.inf
        while True:
            later = sweeps.sweep(*self._matrix, rewards, values)
            spread = float(np.ptp(later - values))
            if spread <= target:
                return later
            if self._way == 2:
                return values + self._factorised(later - values)
            if spread > _SLOW * last:
                self._way, last = self._way + 1, np.inf
            elif self._way == 0:
                values, last = later, spread
            else:
                values, last = values + self._krylov(later - values, 0.5 * target / spread), spread

    def _krylov(self, residual: Floats, share: float) -> Floats:
        from scipy.sparse.linalg import LinearOperator, bicgstab

        # A level that all states share can be left for the solver's bounds to supply.
        residual = residual if self._ends else residual - residual.mean()
        none, scale = np.zeros_like(residual), np.abs(residual).max()
        operator = LinearOperator(
            (len(none),) * 2,
            lambda guess: guess - sweeps.sweep_in_place(*self._matrix, none, guess.copy()),
            dtype=float,
        )
        right = sweeps.sweep_in_place(*self._matrix, residual / scale, none.copy())
        with np.errstate(all="ignore"):
            found, unfinished = bicgstab(operator, right, rtol=max(share, 1e-13), maxiter=_MOST_KRYLOV_STEPS)
        if unfinished > 0 or not np.isfinite(found).all():
            self._way = 2
            return none
        return scale * found

    def _factorised(self, residual: Floats) -> Floats:
        from scipy import sparse
        from scipy.sparse.linalg import spsolve

        rows, columns, weights = self._matrix
        moves = sparse.csr_array((weights, columns.astype(np.int32), rows.astype(np.int32)), shape=(len(residual),) * 2)
        return spsolve((sparse.eye_array(len(residual)) - moves).tocsc(), residual)

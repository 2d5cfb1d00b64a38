"""Sparse linear equations whose unknowns can be put in an order that keeps related ones close.

Elimination then touches only an envelope about the diagonal, so its time is linear in the length of a chain, a ladder
or a ring, however the states were numbered.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.mdp import sweeps

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LARGEST_ENVELOPE = 2e7
"""Entries, of 16 bytes each."""
_WORK_AN_ENTRY = 6.0
_HUB_LINKS = 10
"""A hub has over this many times the mean number of links."""
_HUB_ROW_SCALE = 2.0**-200


class Ordering(NamedTuple):
    """An order of the unknowns, and the envelope that it gives."""

    unknowns: Array
    widths: Array
    hubs: int
    """How many of the last unknowns are hubs."""


def elimination_work(widths: Array) -> float:
    """About how many multiplications an envelope of these `widths` takes; infinite if it needs too much memory."""
    totals = np.append(0, widths.cumsum())
    if totals[-1] > _LARGEST_ENVELOPE:
        return np.inf
    overlaps = totals[:-1] - totals[np.arange(len(widths)) - widths]
    return float(np.minimum(overlaps, widths**2).sum(dtype=float) + _WORK_AN_ENTRY * totals[-1])


def narrow_ordering(matrix: "csr_array") -> Ordering:
    """Reverse Cuthill-McKee order for a square `matrix`, with hubs last.

    A hub, such as a state that every other can exit to, would put all states within two steps of each other. Placed
    last, it widens only its own row.
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    links = (abs(matrix) + abs(matrix.T)).tocsr()
    counts = np.diff(links.indptr)
    is_hub = counts > _HUB_LINKS * counts.mean()
    others = np.flatnonzero(~is_hub)
    in_line = others[reverse_cuthill_mckee(links[others][:, others], symmetric_mode=True)]
    unknowns = np.append(in_line, np.flatnonzero(is_hub))
    starts, columns, _ = _reordered(links, unknowns)
    return Ordering(unknowns, sweeps.envelope(starts, columns), int(is_hub.sum()))


def eliminate(weights: "csr_array", right_side: Floats, ordering: Ordering) -> Floats:
    """Solve (I - `weights`) x = `right_side`, with no pivoting. The `ordering` must cover every entry of `weights`."""
    unknowns, widths, _ = ordering
    factors = np.empty((widths.sum(), 2))
    solution = np.empty(len(unknowns))
    solution[unknowns] = sweeps.eliminate(*_reordered(weights, unknowns), widths, factors, right_side[unknowns])
    return solution


def factorise(matrix: "csr_array", ordering: Ordering) -> Callable[[Floats], Floats]:
    """A function that solves `matrix` x = b for any b, for a matrix that needs pivoting.

    Raises RuntimeError if the matrix is singular.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    unknowns = ordering.unknowns
    # A hub's row would fill the whole matrix if it became a pivot early, so it is made too small to be picked.
    row_scales = np.where(np.arange(len(unknowns)) < len(unknowns) - ordering.hubs, 1, _HUB_ROW_SCALE)
    scaled = sparse.diags_array(row_scales) @ matrix[unknowns][:, unknowns]
    factors = splu(scaled.tocsc(), permc_spec="NATURAL", relax=1, panel_size=1)

    def solve(right_side: Floats) -> Floats:
        solution = np.empty(len(unknowns))
        solution[unknowns] = factors.solve(row_scales * right_side[unknowns])
        return solution

    return solve


def _reordered(matrix: "csr_array", unknowns: Array) -> tuple[Array, Array, Floats]:
    """Row starts, columns and entries. Zeros are left out, as they may lie outside the envelope."""
    moved = matrix[unknowns][:, unknowns]
    moved.eliminate_zeros()
    return moved.indptr.astype(np.uint32), moved.indices.astype(np.uint32), moved.data

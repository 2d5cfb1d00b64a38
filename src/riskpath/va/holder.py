"""Bellman's recursion for one GMWB, over the account and the guarantee left.

At each step's end the holder takes any part of the guarantee left, which lowers the account by as much. What is above
the contractual amount is penalised. The value is all that the account and the insurer pay out, base fees included, so
its maximum is the rider's greatest cost. Money is in units of the opening guarantee. The grid of accounts moves with
their mean growth, so one matrix takes every step's expectation.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.compilation import cached_njit

STATIC, OPTIMAL, SURRENDERING = 0, 1, 2
NOTHING, CONTRACTUAL, MORE, SURRENDER = 0, 1, 2, 3
_CORE, _SPACING, _LEVELS, _TIE = 0.15, 0.04, 20, 1e-12
_compile = cached_njit(nogil=True, error_model="numpy", fastmath={"contract"})


class Contract(NamedTuple):
    account: float
    withdrawal: float
    """Without penalty, in a step."""
    base_fee: float
    equity: float
    """The share of the account; the rest earns the certain rate."""
    deaths: tuple[float, ...]
    """The chance in each step to maturity."""


class Terms(NamedTuple):
    length: float
    volatility: float
    discounts: Floats
    """Over each step."""
    penalty: float


class Outcome(NamedTuple):
    cost: float
    """The present value of claims, less rider fees and penalties."""
    accounts: Floats
    guarantees: Floats
    choices: Array
    """At the first withdrawal date, by guarantee left and account."""


class Holder:
    def __init__(self, contract: Contract, terms: Terms, fineness: int) -> None:
        self._contract, self._terms = contract, terms
        spread = terms.volatility * math.sqrt(len(contract.deaths) * terms.length)
        top = max(contract.account, 1) * math.exp(min(0.5 + 4 * spread, 7))
        # The opening account is a node, and nodes are as close as a step's move where the guarantee bites.
        spacing = float(np.clip(1.5 * contract.equity * terms.volatility * terms.length**0.5, 0.02, _SPACING))
        opening = math.asinh(contract.account / _CORE)
        self._start = math.ceil(opening / spacing) * fineness if opening > spacing else 0
        spacing = opening / self._start if self._start else spacing / fineness
        self._nodes = _CORE * np.sinh(spacing * np.arange(math.asinh(top / _CORE) / spacing + 1))
        self._moves = _expectation(self._nodes, contract.equity, terms.volatility * math.sqrt(terms.length))
        self._levels, self._free = _guarantee_levels(contract.withdrawal, fineness)

    def solve(self, rider_fee: float, behaviour: int) -> Outcome:
        contract, terms, levels = self._contract, self._terms, self._levels
        discounts, fees = terms.discounts[: len(contract.deaths)], contract.base_fee + rider_fee
        kept = math.exp(-fees * terms.length)
        base_share = (1 - kept) * contract.base_fee / (fees or 1)
        scales = np.append(1, np.cumprod(kept / discounts))
        free = np.minimum(levels, contract.withdrawal)
        last = free + (behaviour != STATIC) * (1 - terms.penalty) * (levels - free)
        values = np.maximum(scales[-1] * self._nodes, last[:, None])
        choices = np.full(values.shape, CONTRACTUAL, np.int8)
        contractual_steps = math.ceil(1 / contract.withdrawal - 1e-6)
        for step in reversed(range(len(discounts))):
            accounts, death = scales[step] * self._nodes, contract.deaths[step]
            values = (1 - death) * discounts[step] * (values @ self._moves) + (death * kept + base_share) * accounts
            if step >= contractual_steps:
                values[0] = accounts  # The guarantee is spent, so no more rider fees leave the account.
            if step:
                values = _withdraw(values, accounts, levels, self._free, terms.penalty, behaviour, choices)
        cost = float(np.interp(contract.account, self._nodes, values[-1])) - contract.account
        return Outcome(cost, scales[1] * self._nodes, levels, choices)


def _guarantee_levels(withdrawal: float, fineness: int) -> tuple[Floats, Array]:
    """Those reached from the top and from the bottom by contractual withdrawals, and a few between; and for each, the
    level that such a withdrawal leads to."""
    withdrawal = min(withdrawal, 1)
    parts = math.ceil(_LEVELS * fineness * withdrawal - 1e-9)
    ladder = withdrawal / parts * np.arange(parts / withdrawal + 1)
    levels = np.sort(np.concatenate([ladder, 1 - withdrawal * np.arange(1 / withdrawal + 1)]).clip(0, 1))
    levels = levels[np.diff(levels, prepend=-1) > 1e-7]
    return levels, np.searchsorted(levels, levels - withdrawal - 1e-7)


def _expectation(nodes: Floats, equity: float, deviation: float) -> Floats:
    """Takes a row of values at the nodes to their mean one driftless step earlier.

    It is exact for values that run straight between nodes, and is then corrected to be exact for parabolas.
    """
    from scipy.special import ndtr

    if not equity * deviation:
        return np.eye(len(nodes))
    risky = np.maximum(equity * nodes[:, None], 1e-300)
    strikes = np.maximum(nodes[1:-1] - (1 - equity) * nodes[:, None], 1e-300)
    above = (np.log(risky) - np.log(strikes)) / deviation + deviation / 2
    calls = risky * ndtr(above) - (nodes[1:-1] - (1 - equity) * nodes[:, None]) * ndtr(above - deviation)
    slopes = np.diff(np.eye(len(nodes)), axis=0) / np.diff(nodes)[:, None]
    bends = np.diff(slopes, axis=0)
    moves = np.eye(1, len(nodes)) + nodes[:, None] * slopes[0] + calls @ bends
    excess = np.maximum(moves @ nodes**2 - nodes**2 * (1 + equity**2 * np.expm1(deviation**2)), 0)
    moves -= excess[:, None] * (moves[:, 1:-1] @ (bends / (nodes[2:] - nodes[:-2])[:, None]))
    # Far weights are too small to matter, and small enough to slow the arithmetic.
    return np.where(np.abs(moves) > 1e-15, moves, 0).T


@numba.njit(inline="always")
def _at(values: Floats, slopes: Floats, level: int, nodes: Floats, cell: int, account: float) -> float:
    """By Hermite's cubic. A straight line would blur the values a little at each of many small withdrawals."""
    width = nodes[cell + 1] - nodes[cell]
    part = (account - nodes[cell]) / width
    low, rise = values[level, cell], values[level, cell + 1] - values[level, cell]
    left, right = width * slopes[level, cell] - rise, rise - width * slopes[level, cell + 1]
    return low + part * (rise + (1 - part) * ((1 - part) * left + part * right))


@_compile
def _withdraw(
    values: Floats, nodes: Floats, levels: Floats, free: Array, penalty: float, behaviour: int, choices: Array
) -> Floats:
    """Values just before a withdrawal, from those just after.

    Penalised cash is linear in the amount. So the best level to go down to is the one found best from the level below
    with the account lower by the difference, and the search over amounts takes a few looks, not one for each level.
    """
    count, slopes, result = len(nodes), np.empty_like(values), np.empty_like(values)
    for level in range(len(levels)):
        row, slope = values[level], slopes[level]
        for node in range(1, count - 1):
            below, above = nodes[node] - nodes[node - 1], nodes[node + 1] - nodes[node]
            falling, rising = (row[node] - row[node - 1]) / below, (row[node + 1] - row[node]) / above
            slope[node] = (falling * above + rising * below) / (below + above)
        slope[0] = (row[1] - row[0]) / nodes[1]
        slope[-1] = (row[-1] - row[-2]) / (nodes[-1] - nodes[-2])
    targets, cells = np.zeros((len(levels), count), np.int64), np.zeros(len(levels), np.int64)
    for level in range(len(levels)):
        cells[:] = 0
        lowest = free[level]
        allowance = levels[level] - levels[lowest]
        for node in range(count):
            best = penalised = -np.inf
            best_target = level
            # First the amounts with no penalty, largest first; then those that the levels below suggest.
            frees = 1 if behaviour == STATIC else level - lowest + 1
            for look in range(frees + (4 if behaviour != STATIC and level else 0)):
                via = lowest if look < frees + 2 else level - 1
                target = lowest + look if look < frees else targets[via, cells[via] + (look - frees) % 2]
                if look >= frees and target >= lowest:
                    continue
                amount = levels[level] - levels[target]
                account = max(nodes[node] - amount, 0.0)
                while nodes[cells[target] + 1] < account:
                    cells[target] += 1
                later = _at(values, slopes, target, nodes, cells[target], account)
                if later + (1 - penalty) * amount > penalised + _TIE:
                    penalised, targets[level, node] = later + (1 - penalty) * amount, target
                if later + amount - penalty * max(amount - allowance, 0.0) > best + _TIE:
                    best, best_target = later + amount - penalty * max(amount - allowance, 0.0), target
            result[level, node] = best
            choices[level, node] = MORE if best_target < lowest else CONTRACTUAL if best_target < level else NOTHING
            cash = nodes[node] - penalty * max(nodes[node] - allowance, 0.0)
            if behaviour == SURRENDERING and cash > best + _TIE:
                result[level, node], choices[level, node] = cash, SURRENDER
    return result

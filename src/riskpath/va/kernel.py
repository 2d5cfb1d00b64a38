"""The contract's rules, compiled. Values, cash flows, reserves and the audit trail all run this code.

The innermost loop runs over scenarios, so a policy's terms are scalars and sums over policies need no reduction.
`_step` states the rules once, and the compiler makes a copy of it for each set of rules in use. Numba's cache
does not see edits in other files, so everything that it compiles lives here.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.compilation import cached_njit
from riskpath.va.columns import RIDERS

RULES_REVISION = 2
"""Raise it when the same inputs come to give other flows, so that older checkpoints and proxies are recognised."""

LANES = 128
TOLERANCE = 0.005
"""In years. Ages and terms rounded to two decimals still fall on the step that was meant."""

VALUE_COMPONENTS = (*RIDERS, "rider_fees")
COMPANY_COMPONENTS = (*VALUE_COMPONENTS, "base_fees", "surrender_charges", "expenses")
BALANCES = ("account_value", "surrender_charges_in_force")
ALL_COMPONENTS = (
    *COMPANY_COMPONENTS,
    *BALANCES,
    *("policies", "fund_growth", "paid_on_death", "withdrawals", "surrenders", "maturities"),
)
"""A run records the first few of these or all. The balances and `policies` are levels at the end of a row of steps."""

STAGES = ("start", "bases", "deaths", "end")
STATE = ("gmdb", "gmab", "gmwb", "account", "lives")
# Offsets into flat arrays: being constants, they show the compiler that rows never overlap.
_GMDB, _GMAB, _GMWB, _ACCOUNT, _LIVES, _AMOUNT, _GROWTH, _SIZE = (row * LANES for row in range(8))
GMDB, GMAB, GMWB, RIDER_FEES, BASE_FEES, CHARGES, EXPENSES = range(0, 7 * LANES, LANES)
ACCOUNT_VALUE, CHARGES_IN_FORCE, POLICIES = range(7 * LANES, 10 * LANES, LANES)
GROWTH, ON_DEATH, WITHDRAWALS, SURRENDERS, MATURITIES = range(10 * LANES, 15 * LANES, LANES)
# Each level includes those before it: the rules that a step needs, and how much of it is recorded.
_PLAIN, _MOVING_BASES, _WITHDRAWING, _ALL_RULES = range(4)
_VALUE, _COMPANY, _BALANCES, _ACCOUNTS, _TRAIL = range(5)
_TINY, _UNLIMITED = 1e-200, 1e200
_SPENT = 1e-6
"""Less than this share of one withdrawal is rounding error, and no guarantee."""

TERMS = np.dtype(
    [
        *((name, "f8") for name in ("count", "account", "age_fraction", "duration", "base_fee", "rider_fee")),
        *((name, "f8") for name in ("withdrawal", "withdrawal_rate")),
        *((name, "f8", 3) for name in ("base", "rollup", "fee_weights")),
        *((name, "i8", 3) for name in ("rollup_steps", "ratchet_steps")),
        *((name, "i8") for name in ("steps", "first_withdrawal", "life_table", "group")),
        *((name, "?") for name in ("matures", "cut_short", "fee_on_base")),
        *((name, "?") for name in ("withdrawal_rider", "lifetime", "gmwb_runs_down")),
    ],
    align=True,
)
"""One policy, in steps: `rollup` is a step's growth factor, and fees and withdrawals are a step's too.
`fee_weights` is 1 for the rider that the rider fee pays for, and 0 for the others."""

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nnan", "ninf", "nsz"}}
# Without reference counting, which costs more than a step's own arithmetic. Nothing here allocates.
_inlined = numba.njit(forceinline=True, _nrt=False, **_OPTIONS)
_cached = cached_njit(_nrt=False, **_OPTIONS)


class _Rates(NamedTuple):
    """One policy in one step. A rule that does not apply has a rate that does nothing."""

    base_fee: float
    rider_fee: float
    """These two are shares of the account, while the rider lasts."""
    base_fee_alone: float
    """The share of the account once the rider has ended."""
    fee_on_base: tuple[float, float, float]
    withdrawal_rider: bool
    rollup: tuple[float, float, float]
    ratchet: tuple[float, float, float]
    death: float
    withdrawing: float
    withdrawal_rate: float
    beyond_base: float
    """What may be withdrawn beyond the base: without limit for life, and otherwise nothing."""
    runs_down: float
    """1 if withdrawals lower the base, and 0 if they leave it level."""
    maturing: float
    lapse: float
    least_lapse: float
    surrender_charge: float
    next_surrender_charge: float
    closing: float
    """1 in the last step of a row, where balances are taken."""
    policy_expense: float
    account_expense: float


@_inlined
def _step(
    rules: int,
    detail: int,
    rates: _Rates,
    lanes: int,
    growth: Floats,
    discount: Floats,
    state: Floats,
    out: Floats,
    trail: Floats,
) -> None:
    """In several loops: in one, each lane would wait on a chain of divisions too long to overlap."""
    for lane in range(lanes):
        gmdb, gmab, gmwb = state[_GMDB + lane], state[_GMAB + lane], state[_GMWB + lane]
        # Lives carry the discount factor, so that every flow comes out discounted at no cost.
        lives, opening = state[_LIVES + lane] * discount[lane], state[_ACCOUNT + lane]
        _record(detail, trail, 0, (gmdb, gmab, gmwb, opening, lives))

        # 1 and 2: the return, then fees. A spent withdrawal rider has ended, and so has its fee.
        grown = opening * growth[lane]
        base_share, rider_share = rates.base_fee, rates.rider_fee
        if rules >= _WITHDRAWING:
            spent = rates.withdrawal_rider & (gmwb + rates.beyond_base <= 0)
            base_share = rates.base_fee_alone if spent else base_share
            rider_share = 0.0 if spent else rider_share
        account, rider_fee = grown * (1 - base_share - rider_share), grown * rider_share
        if rules >= _MOVING_BASES:
            charged = rates.fee_on_base[0] * gmdb + rates.fee_on_base[1] * gmab + rates.fee_on_base[2] * gmwb
            on_base = min(charged, account)
            account, rider_fee = account - on_base, rider_fee + on_base
        out[RIDER_FEES + lane] += lives * rider_fee
        if detail >= _COMPANY:
            out[BASE_FEES + lane] += lives * grown * base_share
            out[EXPENSES + lane] += lives * (rates.policy_expense + grown * rates.account_expense)
        if detail >= _ACCOUNTS:
            out[GROWTH + lane] += lives * (grown - opening)

        # 3: roll-up. Beside a withdrawal rider, a death benefit ends with the account.
        if rules >= _MOVING_BASES:
            gmdb = 0.0 if rates.withdrawal_rider & (opening <= 0) else gmdb * rates.rollup[0]
            gmab *= rates.rollup[1]
            gmwb *= rates.rollup[2]
        _record(detail, trail, 1, (gmdb, gmab, gmwb, account, lives))

        # 4: deaths.
        deaths = lives * rates.death
        lives -= deaths
        out[GMDB + lane] += deaths * max(gmdb - account, 0.0)
        if detail >= _ACCOUNTS:
            out[ON_DEATH + lane] += deaths * account
        _record(detail, trail, 2, (gmdb, gmab, gmwb, account, lives))
        state[_LIVES + lane], state[_ACCOUNT + lane] = lives, account
        if rules >= _MOVING_BASES:
            state[_GMDB + lane], state[_GMAB + lane], state[_GMWB + lane] = gmdb, gmab, gmwb

    # 5: the withdrawal, whose amount a withdrawal rate only ever raises.
    if rules >= _WITHDRAWING:
        for lane in range(lanes):
            lives, account, gmwb = state[_LIVES + lane], state[_ACCOUNT + lane], state[_GMWB + lane]
            amount = max(state[_AMOUNT + lane], rates.withdrawing * rates.withdrawal_rate * gmwb)
            due = rates.withdrawing * min(amount, gmwb + rates.beyond_base)
            paid = min(due, account)
            out[GMWB + lane] += lives * (due - paid)
            if detail >= _ACCOUNTS:
                out[WITHDRAWALS + lane] += lives * paid
            pro_rata = 1 - min(due / max(account, _TINY), 1.0)
            state[_GMDB + lane] *= pro_rata
            state[_GMAB + lane] *= pro_rata
            left = gmwb - rates.runs_down * due
            state[_GMWB + lane] = left if left > _SPENT * due else 0.0
            state[_AMOUNT + lane], state[_ACCOUNT + lane] = amount, account - paid

    # 6: the ratchet, to what that day's fee and withdrawal have left. It does not revive a spent guarantee.
    if rules >= _ALL_RULES and max(rates.ratchet):
        for lane in range(lanes):
            account, gmwb = state[_ACCOUNT + lane], state[_GMWB + lane]
            state[_GMDB + lane] = max(state[_GMDB + lane], account * rates.ratchet[0])
            state[_GMAB + lane] = max(state[_GMAB + lane], account * rates.ratchet[1])
            state[_GMWB + lane] = max(gmwb, account * rates.ratchet[2]) if gmwb + rates.beyond_base > 0 else 0.0

    # 7: maturity, or else lapses, with the Academy's 2005 multiplier.
    for lane in range(lanes):
        gmdb, gmab, gmwb = state[_GMDB + lane], state[_GMAB + lane], state[_GMWB + lane]
        lives, account = state[_LIVES + lane], state[_ACCOUNT + lane]
        if rules >= _ALL_RULES:
            matured = lives * rates.maturing
            lives -= matured
            out[GMAB + lane] += matured * max(gmab - account, 0.0)
            if detail >= _ACCOUNTS:
                out[MATURITIES + lane] += matured * account
        moneyness = max(gmdb, max(gmab, gmwb)) / max(account, _TINY)
        lapse = rates.lapse * min(1.0, max(rates.least_lapse, 2.375 - 1.25 * moneyness))
        if rules >= _MOVING_BASES:
            # An empty account is kept for as long as it pays withdrawals, and then the policy ends.
            when_empty = 0.0 if gmwb + rates.beyond_base > 0 else 1.0
            lapse = when_empty if rates.withdrawal_rider & (account <= 0) else lapse
        lapses = lives * lapse
        lives -= lapses
        if detail >= _COMPANY:
            out[CHARGES + lane] += lapses * account * rates.surrender_charge
        if detail >= _ACCOUNTS:
            out[SURRENDERS + lane] += lapses * account * (1 - rates.surrender_charge)
            out[POLICIES + lane] += rates.closing * lives
        if detail >= _BALANCES:
            out[ACCOUNT_VALUE + lane] += rates.closing * lives * account
            out[CHARGES_IN_FORCE + lane] += rates.closing * lives * account * rates.next_surrender_charge
        _record(detail, trail, 3, (gmdb, gmab, gmwb, account, lives))
        state[_LIVES + lane] = lives


@_inlined
def _record(detail: int, trail: Floats, stage: int, state: tuple[float, ...]) -> None:
    if detail >= _TRAIL:
        for row in range(len(state)):
            trail[stage, row] = state[row]


@_inlined
def _mix_funds(state: Floats, lanes: int, weights: Floats, growth: Floats) -> None:
    """Accounts are rebalanced to their fund weights every step."""
    first = weights[0]
    for lane in range(lanes):
        state[_GROWTH + lane] = first * growth[0, lane]
    for fund in range(1, len(weights)):
        weight = weights[fund]
        if weight:
            for lane in range(lanes):
                state[_GROWTH + lane] += weight * growth[fund, lane]


@_inlined
def _death_rate(force: Floats, step_rate: Floats, age: float, length: float) -> float:
    """At a constant force within each year of age. `age` counts from the last birthday before the valuation."""
    year = int(age + 1e-9)
    beyond = age + length - (year + 1)
    if beyond < 1e-9:
        return step_rate[year]
    return -math.expm1(-force[year] * (length - beyond) - force[year + 1] * beyond)


@_inlined
def _by_rider(values: Array, steps: Array, step: int, afterwards: float) -> tuple[float, float, float]:
    return (
        values[0] if step < steps[0] else afterwards,
        values[1] if step < steps[1] else afterwards,
        values[2] if step < steps[2] else afterwards,
    )


@_cached
def project_tile(
    policies: Array,
    fund_weights: Floats,
    force: Floats,
    death_rates: Floats,
    lapse_rates: Floats,
    surrender_charges: Floats,
    policy_expense: Floats,
    account_expense: float,
    least_lapse: float,
    length: float,
    lanes: int,
    growth: Floats,
    discount: Floats,
    rows: Array,
    state: Floats,
    flows: Floats,
    remaining: Floats,
    trail: Floats,
) -> None:
    """Add these policies' flows, on up to `LANES` scenarios, into `flows[group, rows[step], component + lane]`.

    `growth` is by step, fund and lane, and `discount` by step and lane. `remaining` gains the lives, accounts,
    bases and yearly withdrawals at the horizon. A `trail` with a row for each step gets one lane's state by stage.
    """
    lanes = min(lanes, LANES)
    for index in range(len(policies)):
        policy, weights = policies[index], fund_weights[index]
        for lane in range(lanes):
            state[_ACCOUNT + lane], state[_LIVES + lane], state[_AMOUNT + lane] = (
                policy.account,
                policy.count,
                policy.withdrawal,
            )
            for rider in range(3):
                state[rider * LANES + lane] = policy.base[rider]
        only_fund = -1
        for fund in range(len(weights)):
            if weights[fund] == 1:
                only_fund = fund
        on_account = policy.base_fee + (0.0 if policy.fee_on_base else policy.rider_fee)
        base_fee = -math.expm1(-on_account) * policy.base_fee / max(on_account, _TINY)
        rider_fee = 0.0 if policy.fee_on_base else -math.expm1(-on_account) - base_fee
        base_fee_alone = -math.expm1(-policy.base_fee)
        on_base = -math.expm1(-policy.rider_fee) if policy.fee_on_base else 0.0
        fee_weights = policy.fee_weights
        fee_on_base = (on_base * fee_weights[0], on_base * fee_weights[1], on_base * fee_weights[2])
        beyond_base = _UNLIMITED if policy.lifetime else 0.0
        table = policy.life_table

        for step in range(policy.steps):
            policy_year = int(policy.duration + step * length + TOLERANCE)
            next_policy_year = int(policy.duration + (step + 1) * length + TOLERANCE)
            anniversary = 1.0 if next_policy_year > policy_year else 0.0
            closing = step + 1 == len(rows) or rows[step + 1] != rows[step]
            rates = _Rates(
                base_fee,
                rider_fee,
                base_fee_alone,
                fee_on_base,
                policy.withdrawal_rider,
                _by_rider(policy.rollup, policy.rollup_steps, step, 1.0),
                _by_rider((anniversary, anniversary, anniversary), policy.ratchet_steps, step, 0.0),
                _death_rate(force[table], death_rates[table], policy.age_fraction + step * length, length),
                1.0 if step >= policy.first_withdrawal else 0.0,
                policy.withdrawal_rate,
                beyond_base,
                1.0 if policy.gmwb_runs_down else 0.0,
                1.0 if policy.matures and step == policy.steps - 1 else 0.0,
                lapse_rates[min(policy_year, len(lapse_rates) - 1)],
                least_lapse,
                surrender_charges[min(policy_year, len(surrender_charges) - 1)],
                surrender_charges[min(next_policy_year, len(surrender_charges) - 1)],
                1.0 if closing else 0.0,
                policy_expense[step],
                account_expense,
            )
            if only_fund < 0:
                _mix_funds(state, lanes, weights, growth[step])
            earned = state[_GROWTH:] if only_fund < 0 else growth[step, only_fund]
            out, factors, stages = flows[policy.group, rows[step]], discount[step], trail[min(step, len(trail) - 1)]
            if trail.size:
                _step(_ALL_RULES, _TRAIL, rates, 1, earned, factors, state, out, stages)
            elif len(out) > GROWTH:
                _step(_ALL_RULES, _ACCOUNTS, rates, lanes, earned, factors, state, out, stages)
            elif len(out) > ACCOUNT_VALUE and closing:
                _step(_ALL_RULES, _BALANCES, rates, lanes, earned, factors, state, out, stages)
            elif len(out) > BASE_FEES:
                _step(_ALL_RULES, _COMPANY, rates, lanes, earned, factors, state, out, stages)
            elif rates.maturing or max(rates.ratchet):
                _step(_ALL_RULES, _VALUE, rates, lanes, earned, factors, state, out, stages)
            elif rates.withdrawing:
                _step(_WITHDRAWING, _VALUE, rates, lanes, earned, factors, state, out, stages)
            elif on_base or policy.withdrawal_rider or max(rates.rollup) > 1:
                _step(_MOVING_BASES, _VALUE, rates, lanes, earned, factors, state, out, stages)
            else:
                _step(_PLAIN, _VALUE, rates, lanes, earned, factors, state, out, stages)

        if policy.cut_short:
            for lane in range(lanes):
                base = max(state[_GMDB + lane], state[_GMAB + lane], state[_GMWB + lane])
                live = state[_LIVES + lane] if base + beyond_base > 1e-6 else 0.0
                remaining[0, lane] += live
                remaining[1, lane] += live * state[_ACCOUNT + lane]
                remaining[2, lane] += live * base
                amount = max(state[_AMOUNT + lane], policy.withdrawal_rate * state[_GMWB + lane])
                remaining[3, lane] += live * min(amount / length, state[_GMWB + lane] + beyond_base)


def lane_array(*shape: int) -> Floats:
    """Zeros with a last axis of `LANES`, starting on a cache line so that no vector load straddles two."""
    size = math.prod(shape) * LANES
    memory = np.zeros(size + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + size].reshape(*shape, LANES)


def new_state() -> Floats:
    return lane_array(_SIZE // LANES).ravel()

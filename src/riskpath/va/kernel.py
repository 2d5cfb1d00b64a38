"""The contract's rules, compiled. Values, cash flows, reserves and the audit trail all run this code.

The innermost loop of each rule runs over scenarios, so a policy's terms are scalars, a rule that it does not
use is skipped outright, and sums over policies need no reduction. Numba's cache does not see edits in other
files, so everything that it compiles lives here.
"""

import math

import numba
import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.va.columns import RIDERS

LANES = 128
TOLERANCE = 0.005
"""In years. Ages and terms rounded to two decimals still fall on the step that was meant."""

VALUE_COMPONENTS = (*RIDERS, "rider_fees")
COMPANY_COMPONENTS = (*VALUE_COMPONENTS, "base_fees", "surrender_charges", "expenses")
ALL_COMPONENTS = (
    *COMPANY_COMPONENTS,
    *("fund_growth", "paid_on_death", "withdrawals", "surrenders", "maturities", "account_value", "policies"),
)
"""A run records the first few of these or all. The last two are levels at the step's end, not flows."""
GMDB, GMAB, GMWB, RIDER_FEES, BASE_FEES, CHARGES, EXPENSES = range(7)
GROWTH, ON_DEATH, WITHDRAWALS, SURRENDERS, MATURITIES, ACCOUNT_VALUE, POLICIES = range(7, 14)

STAGES = ("start", "fees", "bases", "deaths", "withdrawal", "end")
STATE = ("gmdb", "gmab", "gmwb", "account", "lives")
# Offsets into one flat array: being constants, they show the compiler that rows never overlap.
_GMDB, _GMAB, _GMWB, _ACCOUNT, _LIVES, _AMOUNT, _GROWTH, _SIZE = (row * LANES for row in range(8))
_TINY = 1e-200

TERMS = np.dtype(
    [
        *((name, "f8") for name in ("count", "account", "age_fraction", "duration", "base_fee", "rider_fee")),
        *((name, "f8") for name in ("withdrawal", "withdrawal_rate")),
        *((name, "f8", 3) for name in ("base", "rollup")),
        *((name, "i8", 3) for name in ("rollup_steps", "ratchet_steps")),
        *((name, "i8") for name in ("steps", "first_withdrawal", "life_table", "group")),
        *((name, "?") for name in ("matures", "cut_short", "lifetime", "fee_on_base")),
    ],
    align=True,
)
"""One policy, in steps: `rollup` is a step's growth factor, and fees and withdrawals are a step's too."""

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nnan", "ninf", "nsz"}}
# Without reference counting, which costs more than a rule's own arithmetic. Nothing here allocates.
_rule = numba.njit(inline="always", _nrt=False, **_OPTIONS)
_entry = numba.njit(cache=True, _nrt=False, **_OPTIONS)


@_rule
def _largest_base(state: Floats, lane: int) -> float:
    return max(state[_GMDB + lane], max(state[_GMAB + lane], state[_GMWB + lane]))


@_rule
def _add_accounts(state: Floats, lanes: int, share: float, flows: Floats) -> None:
    for lane in range(lanes):
        flows[lane] += share * state[_LIVES + lane] * state[_ACCOUNT + lane]


@_rule
def _mix_funds(state: Floats, lanes: int, weights: Floats, growth: Floats) -> None:
    """Accounts are rebalanced to their fund weights every step."""
    for lane in range(lanes):
        state[_GROWTH + lane] = weights[0] * growth[0, lane]
    for fund in range(1, len(weights)):
        weight = weights[fund]
        if weight:
            for lane in range(lanes):
                state[_GROWTH + lane] += weight * growth[fund, lane]


@_rule
def _grow_and_charge(
    state: Floats, lanes: int, growth: Floats, discount: Floats, kept: float, share: float, fees: Floats
) -> None:
    """Lives carry the discount factor, so that every later flow comes out discounted at no cost."""
    for lane in range(lanes):
        lives = state[_LIVES + lane] * discount[lane]
        account = state[_ACCOUNT + lane] * growth[lane]
        fees[lane] += share * lives * account
        state[_LIVES + lane], state[_ACCOUNT + lane] = lives, kept * account


@_rule
def _charge_on_base(state: Floats, lanes: int, share: float, fees: Floats) -> None:
    for lane in range(lanes):
        fee = min(share * _largest_base(state, lane), state[_ACCOUNT + lane])
        fees[lane] += state[_LIVES + lane] * fee
        state[_ACCOUNT + lane] -= fee


@_rule
def _raise_base(state: Floats, lanes: int, base: int, rollup: float, ratchet: bool) -> None:
    if rollup != 1:
        for lane in range(lanes):
            state[base + lane] *= rollup
    if ratchet:
        for lane in range(lanes):
            state[base + lane] = max(state[base + lane], state[_ACCOUNT + lane])


@_rule
def _death_rate(force: Floats, step_rate: Floats, age: float, length: float) -> float:
    """At a constant force within each year of age. `age` counts from the last birthday before the valuation."""
    year = int(age + 1e-9)
    beyond = age + length - (year + 1)
    if beyond < 1e-9:
        return step_rate[year]
    return -math.expm1(-force[year] * (length - beyond) - force[year + 1] * beyond)


@_rule
def _claim(state: Floats, lanes: int, base: int, leaving: float, claims: Floats) -> None:
    """A share of lives leaves, by death or maturity, with the account topped up to the base."""
    for lane in range(lanes):
        left = leaving * state[_LIVES + lane]
        claims[lane] += left * max(state[base + lane] - state[_ACCOUNT + lane], 0.0)
        state[_LIVES + lane] -= left


@_rule
def _due(state: Floats, lane: int, rate: float, beyond_base: float) -> tuple[float, float]:
    """The step's guaranteed amount, which a `withdrawal_rate` only ever raises, and the part of it still due."""
    amount = max(state[_AMOUNT + lane], rate * state[_GMWB + lane])
    return amount, min(amount, state[_GMWB + lane] + beyond_base)


@_rule
def _withdraw(state: Floats, lanes: int, rate: float, beyond_base: float, claims: Floats) -> None:
    for lane in range(lanes):
        amount, due = _due(state, lane, rate, beyond_base)
        account = state[_ACCOUNT + lane]
        left = max(account - due, 0.0)
        pro_rata = left / max(account, _TINY) if due > 0 else 1.0
        claims[lane] += state[_LIVES + lane] * max(due - account, 0.0)
        state[_AMOUNT + lane], state[_ACCOUNT + lane] = amount, left
        state[_GMDB + lane] *= pro_rata
        state[_GMAB + lane] *= pro_rata
        state[_GMWB + lane] = max(state[_GMWB + lane] - due, 0.0)


@_rule
def _lapse_rate(state: Floats, lane: int, rate: float, least: float, beyond_base: float) -> float:
    """The Academy's 2005 dynamic multiplier, which a `least` of 1 turns off. An empty account that pays is kept."""
    account = state[_ACCOUNT + lane]
    multiplier = min(1.0, max(least, 2.375 - 1.25 * _largest_base(state, lane) / max(account, _TINY)))
    return rate * multiplier if (account > 0) | (state[_GMWB + lane] + beyond_base <= 0) else 0.0


@_rule
def _record(trail: Floats, step: int, stage: int, state: Floats) -> None:
    if len(trail):
        for row in range(5):
            trail[step, stage, row] = state[row * LANES]


@_entry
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
    growth: Floats,
    discount: Floats,
    rows: Array,
    state: Floats,
    flows: Floats,
    remaining: Floats,
    trail: Floats,
) -> None:
    """Add these policies' flows, on up to `LANES` scenarios, into `flows[group, rows[step], component, lane]`.

    `growth` is by step, fund and lane, and `discount` by step and lane. `remaining` gains the lives, accounts
    and guarantees that the horizon cuts off. `trail`, if it has rows, gets the first lane's state at each stage.
    """
    lanes = min(discount.shape[1], LANES)
    company, accounts = flows.shape[2] > BASE_FEES, flows.shape[2] > GROWTH
    for index in range(len(policies)):
        policy, weights = policies[index], fund_weights[index]
        for lane in range(lanes):
            state[_ACCOUNT + lane], state[_LIVES + lane] = policy.account, policy.count
            state[_GMDB + lane], state[_GMAB + lane], state[_GMWB + lane] = (
                policy.base[0],
                policy.base[1],
                policy.base[2],
            )
            state[_AMOUNT + lane] = policy.withdrawal
        only_fund = -1
        for fund in range(len(weights)):
            if weights[fund] == 1:
                only_fund = fund
        on_account = policy.base_fee + (0.0 if policy.fee_on_base else policy.rider_fee)
        kept = math.exp(-on_account)
        base_share = -math.expm1(-on_account) * policy.base_fee / max(on_account, _TINY)
        rider_share = 0.0 if policy.fee_on_base else 1 - kept - base_share
        base_charge = -math.expm1(-policy.rider_fee)
        beyond_base = 1e200 if policy.lifetime else 0.0

        for step in range(policy.steps):
            out = flows[policy.group, rows[step]]
            policy_year = int(policy.duration + step * length + TOLERANCE)
            anniversary = int(policy.duration + (step + 1) * length + TOLERANCE) > policy_year
            _record(trail, step, 0, state)

            if only_fund < 0:
                _mix_funds(state, lanes, weights, growth[step])
            earned = state[_GROWTH:] if only_fund < 0 else growth[step, only_fund]
            if company:
                for lane in range(lanes):
                    lives = state[_LIVES + lane] * discount[step, lane]
                    grown = lives * state[_ACCOUNT + lane] * earned[lane]
                    out[BASE_FEES, lane] += base_share * grown
                    out[EXPENSES, lane] += policy_expense[step] * lives + account_expense * grown
            if accounts:
                for lane in range(lanes):
                    out[GROWTH, lane] += state[_LIVES + lane] * state[_ACCOUNT + lane] * (earned[lane] - 1)
            _grow_and_charge(state, lanes, earned, discount[step], kept, rider_share, out[RIDER_FEES])
            if policy.fee_on_base:
                _charge_on_base(state, lanes, base_charge, out[RIDER_FEES])
            _record(trail, step, 1, state)

            for rider in range(3):
                rollup = policy.rollup[rider] if step < policy.rollup_steps[rider] else 1.0
                _raise_base(state, lanes, rider * LANES, rollup, anniversary and step < policy.ratchet_steps[rider])
            _record(trail, step, 2, state)

            table = policy.life_table
            dying = _death_rate(force[table], death_rates[table], policy.age_fraction + step * length, length)
            if dying > 0:
                if accounts:
                    _add_accounts(state, lanes, dying, out[ON_DEATH])
                _claim(state, lanes, _GMDB, dying, out[GMDB])
            _record(trail, step, 3, state)

            if step >= policy.first_withdrawal:
                if accounts:
                    for lane in range(lanes):
                        due = _due(state, lane, policy.withdrawal_rate, beyond_base)[1]
                        out[WITHDRAWALS, lane] += state[_LIVES + lane] * min(due, state[_ACCOUNT + lane])
                _withdraw(state, lanes, policy.withdrawal_rate, beyond_base, out[GMWB])
            _record(trail, step, 4, state)

            lapse = lapse_rates[min(policy_year, len(lapse_rates) - 1)]
            charge = surrender_charges[min(policy_year, len(surrender_charges) - 1)]
            if policy.matures and step == policy.steps - 1:
                if accounts:
                    _add_accounts(state, lanes, 1.0, out[MATURITIES])
                _claim(state, lanes, _GMAB, 1.0, out[GMAB])
            elif lapse > 0:
                if accounts or (company and charge > 0):
                    for lane in range(lanes):
                        rate = _lapse_rate(state, lane, lapse, least_lapse, beyond_base)
                        surrendered = rate * state[_LIVES + lane] * state[_ACCOUNT + lane]
                        out[CHARGES, lane] += charge * surrendered
                        if accounts:
                            out[SURRENDERS, lane] += (1 - charge) * surrendered
                for lane in range(lanes):
                    state[_LIVES + lane] *= 1 - _lapse_rate(state, lane, lapse, least_lapse, beyond_base)
            if accounts:
                _add_accounts(state, lanes, 1.0, out[ACCOUNT_VALUE])
                for lane in range(lanes):
                    out[POLICIES, lane] += state[_LIVES + lane]
            _record(trail, step, 5, state)

        if policy.cut_short:
            for lane in range(lanes):
                base = _largest_base(state, lane)
                live = state[_LIVES + lane] if base + beyond_base > 1e-6 else 0.0
                remaining[0, lane] += live
                remaining[1, lane] += live * state[_ACCOUNT + lane]
                remaining[2, lane] += live * base


def new_state() -> Floats:
    return np.zeros(_SIZE)

"""A made-up block with a realistic mix of riders, ages, anniversaries, moneyness and funds."""

from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.files.table import Table
from riskpath.va.basis import Basis
from riskpath.va.block import MAX_POLICIES, Block, block_of
from riskpath.va.columns import layout_of

EXAMPLE_POLICIES = 1000
_PRODUCTS = {"death": 0.25, "accumulation": 0.2, "withdrawal": 0.2, "lifetime": 0.35}
_RIDER_FEES = (0.003, 0.009, 0.008, 0.012)
_MIXES = ((1, 0, 0), (0.8, 0.2, 0), (0.6, 0.4, 0), (0.6, 0.3, 0.1), (0.4, 0.5, 0.1))


def sample(policies: int, seed: int = 0) -> dict[str, Any]:
    """Columns in the standard layout, ready for `pandas.DataFrame`."""
    if not 1 <= policies <= MAX_POLICIES:
        raise InputError(f"must be from 1 to {MAX_POLICIES:,}, not {policies:,}.", "policies")
    random = np.random.default_rng(seed)

    def chance(probability: float) -> Any:
        return random.random(policies) < probability

    product = random.choice(len(_PRODUCTS), policies, p=list(_PRODUCTS.values()))
    death, accumulation, withdrawal, lifetime = (product == index for index in range(len(_PRODUCTS)))
    duration = random.integers(0, np.where(accumulation, 120, 180)) / 12
    age = np.round(np.clip(random.normal(60, 8, policies), 40, 80) + duration, 2)
    premium = np.maximum(np.round(random.lognormal(11.5, 0.7, policies), -3), 10_000)
    mix = np.array(_MIXES)[random.choice(len(_MIXES), policies, p=(0.2, 0.25, 0.3, 0.15, 0.1))]
    growth = np.exp(0.015 * duration + 0.11 * mix[:, 0] * np.sqrt(duration) * random.standard_normal(policies))
    ratchet, rollup = chance(0.35), np.where(chance(0.25) & ~accumulation, random.choice([0.03, 0.05], policies), 0)
    base = premium * np.maximum((1 + rollup) ** duration, ratchet * growth * random.uniform(1, 1.1, policies))

    first_age = random.choice([60, 65, 70, 75], policies)
    yearly = np.where(lifetime, 0.04 + (first_age - 60) / 1000, random.choice([0.05, 0.07], policies)) * base
    withdraws = withdrawal | lifetime
    left = np.where(withdraws, np.maximum(1 - np.clip(age - first_age, 0, duration) * yearly / base, 0.1), 1)
    return {
        "policy_id": np.char.add("P", np.char.zfill(np.arange(1, policies + 1).astype(str), 7)),
        "product": np.array(list(_PRODUCTS))[product],
        "age": age,
        "sex": np.where(chance(0.52), "F", "M"),
        "account_value": np.round(premium * growth * left, 2),
        "duration_years": np.round(duration, 4),
        "term_years": np.round(np.where(accumulation, random.choice([10, 10, 15, 20], policies) - duration, np.nan), 4),
        "gmdb": np.round(np.where(death | chance(0.6), base * left, np.nan), 2),
        "gmab": np.round(np.where(accumulation, base, np.nan), 2),
        "gmwb": np.round(np.select([lifetime, withdrawal], [base, base * left], np.nan), 2),
        "withdrawal": np.round(np.where(withdraws, yearly, np.nan), 2),
        "withdrawal_age": np.where(withdraws, first_age, np.nan),
        "lifetime": lifetime,
        "base_fee": random.choice([0.01, 0.0125, 0.014], policies),
        "rider_fee": np.round(np.array(_RIDER_FEES)[product] + 0.0015 * ratchet + 0.05 * rollup, 5),
        "fee_on": np.where(withdraws & chance(0.6), "base", "account"),
        "rollup": rollup,
        "ratchet": ratchet,
        "stop_age": np.where(withdraws, first_age, 80),
        **dict(zip(("equity", "bond", "cash"), mix.T.astype(float), strict=True)),
    }


def sample_block(policies: int, basis: Basis, seed: int = 0) -> Block:
    columns = sample(policies, seed)
    cells = [values if values.dtype.kind == "f" else values.astype(str).tolist() for values in columns.values()]
    basis, key = basis.replace(columns={}, defaults={}, products={}), list(columns).index("account_value")
    return block_of(
        Table("the sample block", list(columns), cells, range(2, policies + 2), key, layout_of(basis)), basis
    )

"""Liability models that share nothing with the engine, for a proxy to learn from their exported tables."""

import numpy as np
import pandas as pd


def economy(count, steps, length, seed):
    """A volatile index, a square-root rate and persistent inflation, under a vendor's names."""
    random = np.random.default_rng(seed)
    rate, inflation, rows = np.full(count, 0.035), np.full(count, 0.025), []
    for _ in range(steps):
        shocks = random.standard_normal((3, count)) * np.sqrt(length)
        rate = np.abs(rate + 0.2 * (0.04 - rate) * length + 0.06 * np.sqrt(rate) * shocks[0])
        inflation = inflation + 0.4 * (0.025 - inflation) * length + 0.012 * shocks[1]
        rows.append([np.exp((rate + 0.01) * length + 0.19 * shocks[2]) - 1, rate, inflation])
    return dict(zip(("SPX_TR", "UST1Y", "CPI"), np.swapaxes(rows, 0, 1), strict=True))


def indexed_annuity(market, length):
    """Cliquet credits that reset each year, rate-driven surrenders, and indexed expenses."""
    steps, count = market["SPX_TR"].shape
    fund, lives, prices, year = np.full(count, 1000.0), np.ones(count), np.ones(count), np.ones(count)
    credited, rows = np.full(count, 0.035), []
    for step in range(steps):
        year, prices = year * (1 + market["SPX_TR"][step]), prices * np.exp(market["CPI"][step] * length)
        credit = np.zeros(count)
        if (step + 1) % round(1 / length) == 0:
            share = np.clip(0.6 * (year - 1), 0, 0.09)
            credit, credited, year = fund * share, 0.6 * credited + 0.4 * share, np.ones(count)
        fund = fund + credit
        deaths = lives * 0.01 * 1.09 ** (step * length) * length
        lapses = (lives - deaths) * length * np.clip(0.04 + 3 * (market["UST1Y"][step] - credited), 0.02, 0.3)
        charge = max(0.08 - 0.01 * int(step * length), 0)
        lives = lives - deaths - lapses
        surrenders = lapses * fund * (1 - charge) + (step == steps - 1) * lives * np.maximum(
            fund, 1000 * 1.02 ** (steps * length)
        )
        rows.append([deaths * np.maximum(fund, 1000 * prices), surrenders, lives * credit, lives * 6 * length * prices])
    return dict(zip(("Deaths", "Surrenders", "Credits", "Expenses"), np.swapaxes(rows, 0, 1), strict=True))


def with_profits(market, length):
    """Smoothed bonuses that cannot be taken back, and shareholders' money whenever the assets fall short."""
    steps, count = market["SPX_TR"].shape
    assets, promised, rows = np.full(count, 1100.0), np.full(count, 1000.0), []
    for step in range(steps):
        equity = np.clip(2 * (assets / promised - 1), 0.3, 0.6)
        assets = assets * (1 + equity * market["SPX_TR"][step] + (1 - equity) * market["UST1Y"][step] * length)
        bonus = 0.3 * length * np.maximum(assets - 1.15 * promised, 0)
        promised = promised * (1 + 0.02 * length) + 0.9 * bonus
        claims = promised / (steps - step + 4 / length)
        promised, assets = promised - claims, assets - claims - 0.1 * bonus
        injection = np.maximum(promised - assets, 0)
        assets = assets + injection
        rows.append([claims, injection, -0.1 * bonus])
    return dict(zip(("claims", "injections", "dividends"), np.swapaxes(rows, 0, 1), strict=True))


def long_table(columns, ids=None):
    steps, count = next(iter(columns.values())).shape
    ids = np.arange(1, count + 1) if ids is None else ids
    index = {"scenario": np.repeat(ids, steps), "step": np.tile(np.arange(1, steps + 1), count)}
    return pd.DataFrame(index | {name: values.T.ravel() for name, values in columns.items()})

"""Hull-White rates with Black-Scholes equity, simulated exactly at any step.

The short rate is r = x + phi(t), with dx = -a x dt + sigma dW and phi fitted to the curve. With
B(u) = (1 - exp(-a u)) / a, a step of length h needs only dW and J = integral of B(h - s) dW(s):

    integral of x = x B(h) + sigma J,        next x = x exp(-a h) + sigma (dW - a J).

The bond fund buys a zero-coupon bond of `bond_term` years at each step's start and sells it at the end.
"""

from dataclasses import replace

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.market.economy import Economy
from riskpath.market.scenarios import FUNDS, Scenarios
from riskpath.market.shocks import BATCHES, KNOT_YEARS, STREAM_PATHS, Shocks

MAX_PATHS = 5_000_000


class Generator:
    """A source of scenarios. Given a `prefix`, each follows one of its paths, taken in turn, and goes on from that
    path's last state. Where there are several, the scenarios that share a path are a batch.

    A scenario's early steps are the same whatever `steps` and `count` are. `key_year`, counted from the end of the
    prefix, is a date that matters more than any other, and so is sampled most evenly.
    """

    funds: tuple[str, ...] = FUNDS

    def __init__(
        self,
        economy: Economy,
        length: float,
        steps: int,
        count: int,
        seed: int = 0,
        *,
        real_world: bool = False,
        prefix: Scenarios | None = None,
        key_year: float | None = None,
    ) -> None:
        if not 1 <= count <= MAX_PATHS:
            raise InputError(f"must be from 1 to {MAX_PATHS:,}, not {count:,}.", "paths")
        if seed < 0:
            raise InputError(f"cannot be negative, and is {seed}.", "seed")
        self.economy, self.length, self.steps, self.count = economy, length, steps, count
        self.seed, self.rates_certain = seed, not economy.rate_volatility
        batches = prefix.count if prefix and prefix.count > 1 else BATCHES
        self.ids, self.batch = np.arange(1, count + 1), np.arange(count) % batches
        self._real_world, self._prefix = real_world, prefix and _checked_prefix(prefix.at_step(length), steps)
        self._start = self._prefix.steps if self._prefix else 0
        self.funds = tuple(fund for fund in FUNDS if prefix is None or fund in prefix.funds)
        self._knots = list(dict.fromkeys(round(year / length) for year in (key_year, *KNOT_YEARS) if year))
        motions = 2 if economy.rate_volatility else 1
        self._shocks = Shocks(count, steps - self._start, motions, self._knots, seed, batches)
        times = length * np.arange(steps + 1)
        # The integral of phi over each step: the curve's forward rate, and what makes up for convexity.
        self._drift = np.diff(
            economy.rate_volatility**2 * self._integral(times, 2) / 2 - economy.yields.log_discount(times)
        )
        self.description = f"{count:,} {'real-world' if real_world else 'risk-neutral'} scenarios"
        if self._prefix:
            self.description += f" after {self._start * length:g} years of {self._prefix.description}"

    def chunk(self, paths: range) -> Scenarios:
        """A scenario is the same however it is asked for."""
        first = paths.start // STREAM_PATHS * STREAM_PATHS
        whole = self._simulate(range(first, paths.stop))
        return whole.chunk(range(paths.start - first, paths.stop - first))

    def identity(self) -> tuple[object, ...]:
        """All that decides these scenarios."""
        sizes = (self.length, self.steps, self.count, self.seed, self._knots)
        return self.economy.model_dump_json(), sizes, self._real_world, self._prefix and self._prefix.identity()

    def discount_variance(self, years: Floats) -> Floats:
        """Of the logarithm of the discount factor to each time, given the prefix."""
        random_years = np.maximum(years - self._start * self.length, 0)
        return self.economy.rate_volatility**2 * self._integral(random_years, 2)

    def _simulate(self, paths: range) -> Scenarios:
        economy, length = self.economy, self.length
        sigma, reversion = economy.rate_volatility, economy.mean_reversion
        volatility = economy.volatility(self._real_world)
        prefix = self._prefix and self._prefix.pick(np.array(paths) % self._prefix.count)
        mean, square = self._integral(length, 1), self._integral(length, 2)
        shocks = self._shocks.increments(paths)
        equity_move = np.sqrt(length) * shocks[:, 0]
        # Certain rates are worked out once, not for each scenario.
        move = tail = np.zeros((len(equity_move), 1))
        if sigma:
            rate_move = np.sqrt(length) * shocks[:, 1]
            equity_move = economy.correlation * rate_move + np.sqrt(1 - economy.correlation**2) * equity_move
            residual = np.sqrt(square - mean**2 / length) * self._shocks.residuals(paths)
            move, tail = sigma * rate_move, sigma * (mean / length * rate_move + residual)
        if self._real_world and sigma:
            # A constant market price of risk, of the size that gives the bond fund its premium.
            pull = (
                economy.bond_premium
                * length
                / (self._integral(economy.bond_term, 1) - self._integral(economy.bond_term - length, 1))
            )
            move, tail = move - pull * length, tail - pull * mean

        first = self._factors(prefix)[-1] if prefix else np.zeros(1)
        factor = np.empty((len(move) + 1, max(move.shape[1], len(first))))
        factor[0], factor[1:], decay = first, move - reversion * tail, np.exp(-reversion * length)
        if factor.any():
            for step in range(len(move)):
                factor[step + 1] += decay * factor[step]
        cash = self._drift[self._start :, None] + self._b(length) * factor[:-1] + tail

        left = economy.bond_term - length
        on_move, on_tail = self._b(left), np.exp(-reversion * left)
        bond_variance = sigma**2 * (on_move**2 * length + 2 * on_move * on_tail * mean + on_tail**2 * square)
        equity_drift = (economy.equity_premium * self._real_world - volatility**2 / 2) * length
        logs = {
            "equity": cash + equity_drift + volatility * equity_move,
            "bond": cash - on_move * move - on_tail * tail - bond_variance / 2,
            "cash": cash,
        }
        growth = np.empty((len(move), len(self.funds), len(paths)))
        for index, fund in enumerate(self.funds):
            growth[:, index] = np.exp(logs[fund])
        short_rate, states = (np.broadcast_to(array, equity_move.shape) for array in (cash / length, factor[1:]))
        chosen = slice(paths.start, paths.stop)
        made = Scenarios(
            length,
            self.funds,
            growth,
            short_rate,
            self.ids[chosen],
            self.batch[chosen],
            self.description,
            states,
            self.seed,
        )
        return self._after_prefix(made, prefix) if prefix else made

    def _factors(self, prefix: Scenarios) -> Floats:
        if prefix.rate_factor is not None:
            return prefix.rate_factor
        # A path from elsewhere tells its state through its short rate.
        return prefix.short_rate - self._drift[: self._start, None] / self.length

    def _after_prefix(self, made: Scenarios, prefix: Scenarios) -> Scenarios:
        funds = [prefix.funds.index(fund) for fund in self.funds]
        return replace(
            made,
            growth=np.vstack([prefix.growth[:, funds], made.growth]),
            short_rate=np.vstack([prefix.short_rate, made.short_rate]),
            rate_factor=np.vstack([self._factors(prefix), np.asarray(made.rate_factor)]),
        )

    def _b(self, time: Array) -> Array:
        reversion = self.economy.mean_reversion
        return -np.expm1(-reversion * time) / reversion if reversion else time

    def _integral(self, time: Array, power: int) -> Array:
        """Of B^power from 0 to each time. The closed forms lose all their digits as mean reversion nears zero."""
        return np.sum(_WEIGHTS * self._b(np.multiply.outer(time, _NODES + 1) / 2) ** power, axis=-1) * time / 2


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(96)


def _checked_prefix(prefix: Scenarios, steps: int) -> Scenarios:
    if not 0 < prefix.steps < steps:
        raise InputError(f"has {prefix.steps} steps, and must end within the projection's {steps}.", prefix.description)
    return prefix

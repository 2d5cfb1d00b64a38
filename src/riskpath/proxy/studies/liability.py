"""The engine and a proxy behind one interface, so that a study runs on either and can set them side by side."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.market import Scenarios
from riskpath.market.hull_white import Generator
from riskpath.market.scenarios import FUNDS, Source, chunks_of
from riskpath.parallel import Workers
from riskpath.proxy.model import Layout, ModelLike, Proxy, as_proxy, range_record
from riskpath.proxy.training import origin
from riskpath.va.basis import Basis
from riskpath.va.deficiency import OUTGO, accumulated_deficiencies
from riskpath.va.engine import Run, Wanted
from riskpath.va.inputs import Policies, as_block
from riskpath.va.kernel import BALANCES, COMPANY_COMPONENTS, RULES_REVISION, VALUE_COMPONENTS
from riskpath.va.model import build_model
from riskpath.va.valuation import SIGNS

OUTPUTS = (*COMPANY_COMPONENTS, *BALANCES)
_POLICY_STEPS_A_SECOND = 8e8

Reduce: TypeAlias = Callable[[Scenarios, Floats], Floats]
"""From some scenarios and their flows by step, output and scenario, to figures with the scenarios last."""


class Liability(ABC):
    basis: Basis
    layout: Layout
    steps: int

    @abstractmethod
    def run(self, source: Source, reduce: Reduce, workers: Workers, needs: Sequence[str] = OUTPUTS) -> Floats:
        """Only what `reduce` returns is kept. The engine saves time by working out just what it `needs`."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """How its results were made."""

    @property
    def per_year(self) -> int:
        return round(1 / self.basis.length)

    @property
    def outgo(self) -> Floats:
        """Each component's sign in all that the insurer pays, which for the engine is more than the value counts."""
        return OUTGO if self.layout.levels else np.array(self.layout.signs)

    def scenarios(self, count: int, seed: int, real_world: bool = False, prefix: Scenarios | None = None) -> Generator:
        basis = self.basis
        return Generator(basis.market, basis.length, self.steps, count, seed, real_world=real_world, prefix=prefix)

    def flows(self, source: Source, workers: Workers, needs: Sequence[str] = OUTPUTS) -> Floats:
        return self.run(source, lambda _, flows: flows, workers, needs)

    def later_value(self, scenarios: Scenarios, flows: Floats, start: int) -> Floats:
        """The present value of the total after `start` steps, discounted to then."""
        return np.sum(discount_from(scenarios, start) * self.layout.total(flows[start:]), axis=0)

    def values(self, source: Source, workers: Workers, start: int = 0) -> Floats:
        return self.run(source, partial(self.later_value, start=start), workers, VALUE_COMPONENTS)

    def paid_out(self, flows: Floats) -> Floats:
        """By step and scenario."""
        return self.outgo @ flows[:, : len(self.outgo)]

    def balances(self, flows: Floats) -> tuple[Floats, Floats]:
        """The accounts and the surrender charges in force, by step and scenario. Another model's proxy has none."""
        if not self.layout.levels:
            return np.zeros_like(flows[:, 0]), np.zeros_like(flows[:, 0])
        accounts, charges = flows[:, len(self.layout.components) :].swapaxes(0, 1)
        return accounts, charges

    def discounted_position(self, discount: Floats, flows: Floats) -> Floats:
        """The present values of outgo and of the accounts in force, each by step and scenario."""
        return discount * np.array([self.paid_out(flows), self.balances(flows)[0]])

    def greatest_deficiency(self, outgo: Floats, accounts: Floats) -> Floats:
        """By scenario, from the two parts of a `discounted_position`."""
        return accumulated_deficiencies(outgo, accounts, self.per_year).max(axis=0)

    def check_years(self, years: int, place: str) -> None:
        last = math.ceil(self.steps / self.per_year) - 1
        if not 1 <= years <= last:
            horizon = f"the horizon is {self.steps / self.per_year:g} years"
            raise InputError(f"must be from 1 to {last}, not {years}: {horizon}, and some of it must be left.", place)


class Engine(Liability):
    def __init__(self, policies: Policies, basis: Basis) -> None:
        self.model = build_model(as_block(policies, basis), basis)
        self.basis, self.steps, self.runs = basis, self.model.steps, list[Run]()
        held = [fund for fund in FUNDS if fund in self.model.block.fund_weights]
        variables = (*(f"{fund}_return" for fund in held), "short_rate")
        self.layout = Layout(variables, COMPANY_COMPONENTS, tuple(SIGNS.tolist()), BALANCES, basis.length, "short_rate")
        self.accounts = self.model.policies["count"] * self.model.policies["account"]
        amounts = np.array([(self.accounts + 1e-9) @ self.model.block.fund_weights[fund] for fund in held])
        self.mix = dict(zip(held, amounts / amounts.sum(), strict=True))

    def run(self, source: Source, reduce: Reduce, workers: Workers, needs: Sequence[str] = OUTPUTS) -> Floats:
        self.runs.append(Run(self.model, source, workers))
        pieces = self.runs[-1].pieces(Wanted(tuple(needs), np.arange(self.steps), discounted=False))
        results = [
            reduce(
                source.chunk(range(paths.start, paths.stop)).first(self.steps),
                np.asarray(sum(piece.flows[0] for piece in same_paths)),
            )
            for paths, same_paths in groupby(pieces, lambda piece: piece.paths)
        ]
        return np.concatenate(results, axis=-1)

    def record(self) -> dict[str, Any]:
        made = self.runs[0].record()
        kept = ("version", "assumptions", "input_hashes", "in_force_at_horizon", "rates_certain")
        return {name: made[name] for name in kept}

    def shortened(self, steps: int) -> "Engine":
        """Flows do not depend on the horizon, so a shorter one gives the first of them for less."""
        return Engine(self.model.block, self.basis.replace(years=min(steps, self.steps) * self.basis.length))

    def affordable(self, seconds: float, least: int, most: int) -> int:
        """A multiple of `least` scenarios that typical cores value in this time. It never depends on a clock."""
        count = seconds * _POLICY_STEPS_A_SECOND / self.model.policy_steps
        return int(np.clip(count // least, 1, most // least)) * least

    def cost(self) -> dict[str, Any]:
        seconds = sum(run.seconds for run in self.runs)
        return {"engine_runs": sum(run.source.count for run in self.runs), "engine_seconds": seconds}


class Learned(Liability):
    def __init__(self, model: ModelLike) -> None:
        self.proxy = as_proxy(model)
        self.basis, self.layout, self.steps = basis_of(self.proxy), self.proxy.layout, self.proxy.steps
        self._ranges: list[tuple[int, int]] = []
        point_out_old_rules(self.proxy)

    def respond(self, scenarios: Scenarios) -> Floats:
        flows, outside = self.proxy.respond(variables_of(scenarios, self.layout.variables), Workers(1))
        self._ranges.append((int(outside.sum()), len(outside)))
        return flows

    def run(self, source: Source, reduce: Reduce, workers: Workers, needs: Sequence[str] = OUTPUTS) -> Floats:
        proxy, variables, results = self.proxy, self.layout.variables, []

        def work(paths: range) -> tuple[Floats, int]:
            scenarios = source.chunk(paths)
            flows, outside = proxy.respond(variables_of(scenarios, variables), Workers(1))
            return reduce(scenarios, flows), int(outside.sum())

        for paths, (result, outside) in workers.map(work, chunks_of(source)):
            results.append(result)
            self._ranges.append((outside, len(paths)))
        return np.concatenate(results, axis=-1)

    def record(self) -> dict[str, Any]:
        ranges = range_record(*np.sum(self._ranges, axis=0).tolist())
        return ranges | origin(self.proxy) | {"rates_certain": not self.basis.market.rate_volatility}

    def engine(self, policies: Policies) -> Engine:
        """The full model, to check against."""
        if not self.layout.levels:
            raise InputError("this proxy was fitted to another model's files, so the engine cannot check it.", "check")
        engine = Engine(policies, self.basis)
        if engine.steps != self.steps:
            raise InputError(f"run for {engine.steps} steps, and the proxy's ran for {self.steps}.", "the policies")
        is_other_block = engine.model.block.digest() != self.proxy.about["input_hashes"]["policies"]
        if is_other_block and not _learned_old_rules(self.proxy):
            warn(f"{engine.model.block.table.name} is not the block that the proxy was trained on.")
        return engine


def _learned_old_rules(proxy: Proxy) -> bool:
    return bool(proxy.layout.levels) and proxy.about.get("rules_revision", 1) < RULES_REVISION


def point_out_old_rules(proxy: Proxy) -> None:
    """A saved proxy answers as it always did, though the engine that it learned may have changed since."""
    if _learned_old_rules(proxy):
        warn(
            f"this proxy learned the engine of riskpath {proxy.about['version']}, whose rules for withdrawal benefits "
            "and fees on a base have since been corrected. Train it again if its block has any."
        )


def each_chunk(source: Source, work: Callable[[Scenarios], Floats], workers: Workers) -> Floats:
    done = workers.local.map(lambda paths: work(source.chunk(paths)), chunks_of(source))
    return np.concatenate([result for _, result in done], axis=-1)


def discount_from(scenarios: Scenarios, start: int) -> Floats:
    """From the end of each step after the first `start`, back to then."""
    return np.exp(-scenarios.length * scenarios.short_rate[start:].cumsum(axis=0))


def variables_of(scenarios: Scenarios, names: Sequence[str]) -> Floats:
    """By step, variable and scenario."""

    def variable(name: str) -> Array:
        fund = name.removesuffix("_return")
        if name != "short_rate" and fund not in scenarios.funds:
            raise InputError(f"lack {name}, which the proxy was trained on.", scenarios.description)
        return scenarios.short_rate if name == "short_rate" else scenarios.growth[:, scenarios.funds.index(fund)] - 1

    return np.stack([variable(name) for name in names], axis=1)


def stored_basis(basis: Basis) -> dict[str, Any]:
    return basis.model_dump(mode="json", exclude_unset=True)


def basis_of(proxy: Proxy) -> Basis:
    if not proxy.about.get("basis"):
        raise InputError(
            "was fitted with no basis, so it has no market to make scenarios from. Fit it with one.", "the proxy"
        )
    return Basis(**proxy.about["basis"])

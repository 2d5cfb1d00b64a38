"""Runs the kernel over chunks of scenarios and policies. Memory never grows with their product."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from riskpath import __version__
from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.checkpoint import identify, load_chunk, save_chunk
from riskpath.market.hull_white import Generator
from riskpath.market.scenarios import Scenarios, Source, chunk_size, chunks_of
from riskpath.parallel import Workers
from riskpath.va import kernel
from riskpath.va.assumptions import assumptions, digest
from riskpath.va.kernel import LANES
from riskpath.va.model import Model
from riskpath.va.reach import check_reach

_STEPS_PER_CHUNK = 2.5e8
"""About half a second, which bounds the wait after Ctrl-C."""
_MOST_FLOWS_PER_CHUNK = 4e6
_REMAINING = ("policies", "account_value", "guarantee", "yearly_withdrawals")


class Wanted(NamedTuple):
    """What a run records."""

    components: tuple[str, ...]
    rows: Array
    """The row that each step's flows are added to."""
    discounted: bool
    group: Array = None
    """Each policy's group, numbered from 0."""


class Piece(NamedTuple):
    groups: slice
    paths: slice
    flows: Floats
    """By group, row, component and scenario."""


@dataclass
class Run:
    """One pass of a block over scenarios. Iterate over `pieces`; the other figures are complete after that."""

    model: Model
    source: Source
    workers: Workers
    seconds: float = 0.0
    remaining: Floats = field(default_factory=lambda: np.zeros(len(_REMAINING)))

    def __post_init__(self) -> None:
        self.model.check_horizon(self.source)
        if isinstance(self.source, Generator):
            check_reach(self.model, self.source)

    def pieces(self, wanted: Wanted, reduce: Callable[[Piece], Any] = lambda piece: piece) -> Iterator[Any]:
        """Each chunk's flows, after `reduce` on its own thread. Sums over pieces must follow this order."""
        model, source = self.model, self.source
        policies, weights = model.policies, model.fund_weights(source)
        if wanted.group is not None:
            order = np.argsort(wanted.group, kind="stable")
            policies, weights = policies[order], weights[order]
            policies["group"] = wanted.group[order]

        # A worker needs the arrays, and not the table that they were read from.
        bare = replace(model, block=cast(Any, None), policies=policies)

        path_chunks, policy_chunks = chunks_of(source), _policy_chunks(policies, source.steps, wanted)

        def work(chunk: int) -> tuple[Any, Floats]:
            paths, part = path_chunks[chunk // len(policy_chunks)], policy_chunks[chunk % len(policy_chunks)]
            own, lowest = policies[part].copy(), int(policies["group"][part.start])
            own["group"] -= lowest
            flows, remaining = project_chunk(bare, own, weights[part], source.chunk(paths), wanted)
            return reduce(Piece(slice(lowest, lowest + len(flows)), slice(paths.start, paths.stop), flows)), remaining

        # Compiles, or loads what was compiled before, off the clock.
        if self.workers.executor is None:
            project_chunk(model, policies[:0], weights[:0], source.chunk(range(1)), wanted)
        start = time.perf_counter()
        chunks = range(len(path_chunks) * len(policy_chunks))
        if self.workers.checkpoint:
            # All that `work` reads. Mortality, for one, can change with today's date and no change to the basis.
            kernel_inputs = (kernel.RULES_REVISION, policies, weights, model.assumption_arrays())
            layout = (wanted, reduce.__qualname__, path_chunks[0], policy_chunks)
            results = self._resumed(work, chunks, identify(kernel_inputs, source.identity(), layout))
        else:
            results = (each for _, each in self.workers.map(work, chunks))
        for result, remaining in results:
            self.remaining += remaining / source.count
            yield result
        self.seconds += time.perf_counter() - start

    def _resumed(self, work: Callable[[int], Any], chunks: range, identity: str) -> Iterator[Any]:
        path = self.workers.checkpoint.begin(identity)
        kept = [path(number).exists() for number in chunks]
        fresh = self.workers.map(work, [number for number in chunks if not kept[number]])
        for number, done in enumerate(kept):
            result = load_chunk(path(number), Piece) if done else next(fresh)[1]
            if not done:
                save_chunk(result, path(number))
            yield result
        next(fresh, None)

    def cut_off(self) -> dict[str, float] | None:
        """What still has a guarantee at the horizon, on average over scenarios."""
        if not self.remaining[0] > 1e-9:
            return None
        years = self.model.steps * self.model.basis.length
        return {"years": years, **dict(zip(_REMAINING, self.remaining.tolist(), strict=True))}

    def record(self) -> dict[str, Any]:
        """What every result keeps: how it was made, and what its horizon left out."""
        model, source = self.model, self.source
        if left := self.cut_off():
            warn(describe_cut_off(left))
        hashes = {"policies": model.block.digest(), "basis": digest(model.basis)}
        return {
            "policies": len(model.block),
            "paths": source.count,
            "policy_steps": model.policy_steps * source.count,
            "projection_seconds": self.seconds,
            "in_force_at_horizon": left,
            "rates_certain": source.rates_certain,
            "version": __version__,
            "seed": source.seed,
            "input_hashes": hashes | ({"scenarios": source.digest()} if isinstance(source, Scenarios) else {}),
            "assumptions": assumptions(model, source),
        }


def describe_cut_off(left: dict[str, float]) -> str:
    return (
        f"The horizon of {left['years']:g} years cuts off live guarantees: {left['policies']:,.4g} policies remain, "
        f"with accounts of {left['account_value']:,.0f}, benefit bases of {left['guarantee']:,.0f} and withdrawals "
        f"of {left['yearly_withdrawals']:,.0f} a year. Their later flows are not counted."
    )


def project_chunk(
    model: Model, policies: Array, weights: Floats, scenarios: Scenarios, wanted: Wanted, trail: Floats | None = None
) -> tuple[Floats, Floats]:
    """Flows by group, row, component and scenario, and the sum over scenarios of what the horizon cuts off."""
    scenarios = scenarios.first(model.steps)
    discount = np.exp(-scenarios.length * scenarios.short_rate * wanted.discounted)
    shape = (policies["group"].max(initial=0) + 1, wanted.rows[-1] + 1, len(wanted.components))
    trail = np.zeros((1, 0, 0)) if trail is None else trail
    tiles, remaining, state, arrays = [], np.zeros(len(_REMAINING)), kernel.new_state(), model.assumption_arrays()
    growth, factors = kernel.lane_array(*scenarios.growth.shape[:2]), kernel.lane_array(scenarios.steps)
    for first in range(0, scenarios.count, LANES):
        lanes = min(LANES, scenarios.count - first)
        growth[..., :lanes], factors[:, :lanes] = (
            array[..., first : first + lanes] for array in (scenarios.growth, discount)
        )
        flows, left = kernel.lane_array(*shape), np.zeros((len(_REMAINING), lanes))
        flat = flows.reshape(*shape[:2], -1)
        kernel.project_tile(policies, weights, *arrays, lanes, growth, factors, wanted.rows, state, flat, left, trail)
        tiles.append(flows[..., :lanes])
        if not np.isfinite(tiles[-1].sum()):
            raise InputError("make amounts too large to hold. Check their returns and rates.", scenarios.description)
        remaining += left @ (1 / factors[:, :lanes].prod(axis=0))
    return tiles[0] if len(tiles) == 1 else np.concatenate(tiles, axis=-1), remaining


def _policy_chunks(policies: Array, steps: int, wanted: Wanted) -> list[slice]:
    """Runs of policies with about equal work, and few enough groups that their flows stay small."""
    done = np.cumsum(policies["steps"])
    # Each run makes its scenarios afresh, so a block is split to keep threads busy only while that stays cheap.
    runs = max(np.ceil(done[-1] * chunk_size(steps) / _STEPS_PER_CHUNK), min(len(policies) // 1000, 4), 1)
    work = (done - 1) * runs // done[-1]
    per_group = (wanted.rows[-1] + 1) * len(wanted.components) * chunk_size(steps)
    groups = policies["group"] // max(_MOST_FLOWS_PER_CHUNK // per_group, 1)
    edges = [0, *(np.flatnonzero(np.diff(work) + np.diff(groups)) + 1).tolist(), len(policies)]
    return [slice(start, stop) for start, stop in pairwise(edges)]

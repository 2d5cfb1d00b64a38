"""Economic scenarios, and the sources that hand them out in chunks so that memory stays bounded."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.long_table import long_index

FUNDS = ("equity", "bond", "cash")
_SAME_RATE = 1e-6


def chunk_size(steps: int) -> int:
    """Scenarios in a chunk. It depends on the horizon alone, so that sums always run in the same order."""
    return 128 << min((160 // (steps + 1)).bit_length(), 3)


class Source(Protocol):
    """Scenarios that can be had a chunk at a time. Scenarios in different batches are independent."""

    @property
    def count(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def length(self) -> float: ...
    @property
    def funds(self) -> tuple[str, ...]: ...
    @property
    def batch(self) -> Array: ...
    @property
    def ids(self) -> Array: ...
    @property
    def description(self) -> str: ...

    @property
    def seed(self) -> int | None: ...
    @property
    def rates_certain(self) -> bool: ...

    def chunk(self, paths: range) -> "Scenarios": ...

    def identity(self) -> tuple[object, ...]:
        """Plain values and arrays that differ between any two different sets."""


@dataclass(frozen=True, eq=False)
class Scenarios:
    """`growth[step, fund, scenario]` is one plus the total return, and `short_rate[step, scenario]` the
    continuous yearly rate, averaged over the step."""

    length: float
    funds: tuple[str, ...]
    growth: Floats
    short_rate: Floats
    ids: Array
    batch: Array
    description: str
    rate_factor: Floats | None = None
    """Hull and White's state at each step's end, where it is known."""
    seed: int | None = None

    @property
    def count(self) -> int:
        return self.short_rate.shape[1]

    @property
    def steps(self) -> int:
        return self.short_rate.shape[0]

    @property
    def rates_certain(self) -> bool:
        """Whether every scenario has the same interest rates."""
        return bool(np.ptp(self.short_rate, axis=1).max() < _SAME_RATE)

    def discount(self) -> Floats:
        """From each step's end to time 0."""
        return np.exp(-self.length * np.cumsum(self.short_rate, axis=0))

    def chunk(self, paths: range) -> "Scenarios":
        return self._select(slice(None), slice(paths.start, paths.stop))

    def pick(self, paths: Array) -> "Scenarios":
        return self._select(slice(None), paths)

    def first(self, steps: int) -> "Scenarios":
        return self._select(slice(steps), slice(None))

    def at_step(self, length: float) -> "Scenarios":
        """The same scenarios in longer steps."""
        merged = round(length / self.length)
        if merged < 1:
            raise InputError(
                f"has steps of {self.length * 12:g} months, longer than the projection's.", self.description
            )
        if merged == 1:
            return self
        whole = self.first(self.steps // merged * merged)
        growth = whole.growth.reshape(-1, merged, *self.growth.shape[1:]).prod(axis=1)
        short_rate = whole.short_rate.reshape(-1, merged, self.count).mean(axis=1)
        return replace(self, length=length, growth=growth, short_rate=short_rate, rate_factor=None)

    def table(self) -> dict[str, Any]:
        """The long layout: `scenario`, `step`, `short_rate` and a return for each fund."""
        returns = {f"{fund}_return": self.growth[:, index].T.ravel() - 1 for index, fund in enumerate(self.funds)}
        return long_index(self.ids, self.steps) | returns | {"short_rate": self.short_rate.T.ravel()}

    def digest(self) -> str:
        return hashlib.sha256(self.growth.tobytes() + self.short_rate.tobytes()).hexdigest()

    def identity(self) -> tuple[object, ...]:
        return self.length, self.funds, self.growth, self.short_rate, self.rate_factor, self.batch

    def _select(self, steps: slice, paths: "slice | Array") -> "Scenarios":
        return replace(
            self,
            growth=self.growth[steps][:, :, paths],
            short_rate=self.short_rate[steps, paths],
            ids=self.ids[paths],
            batch=self.batch[paths],
            rate_factor=None if self.rate_factor is None else self.rate_factor[steps, paths],
        )


def year_ends(steps: int, steps_a_year: int) -> Array:
    """The positions of the steps that end each year, the last of which may be a part year."""
    return np.minimum(np.arange(steps_a_year, steps + steps_a_year, steps_a_year), steps) - 1


def chunks_of(source: Source) -> Sequence[range]:
    size = chunk_size(source.steps)
    return [range(start, min(start + size, source.count)) for start in range(0, source.count, size)]


MAX_HELD_STEPS = 20_000_000


def gather(source: Source) -> Scenarios:
    """All of a source's scenarios at once."""
    if isinstance(source, Scenarios):
        return source
    if source.count * source.steps > MAX_HELD_STEPS:
        raise InputError(
            f"{source.count:,} scenarios of {source.steps} steps pass the limit of {MAX_HELD_STEPS:,} held at once."
        )
    return join([source.chunk(paths) for paths in chunks_of(source)])


def join(parts: Sequence[Scenarios]) -> Scenarios:
    """Sets that were made here, with the same steps and funds, as one."""
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
        for name in ("growth", "short_rate", "rate_factor", "ids", "batch")
    }
    return replace(parts[0], **arrays)

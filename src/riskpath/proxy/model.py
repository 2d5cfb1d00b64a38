"""A trained proxy: it answers scenarios with flows, and is saved as one file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, load_model, save_model
from riskpath.parallel import Workers
from riskpath.proxy.features import Reading

KIND = "cash-flow proxy"


@dataclass(frozen=True)
class Layout:
    """What a proxy's numbers mean."""

    variables: tuple[str, ...]
    components: tuple[str, ...]
    signs: tuple[float, ...]
    """Of the first few components in the total, whose present value is the value."""
    levels: tuple[str, ...] = ()
    """Further outputs that are balances, not flows."""
    length: float | None = None
    """Of a step, in years."""
    rate: str | None = None
    """The variable to discount at: continuous and yearly, once divided by `rate_unit`."""
    rate_unit: float = 1.0

    def discount(self, values: Floats) -> Floats:
        """By step and scenario; all 1 where no rate is known."""
        if self.rate is None or self.length is None:
            return np.ones_like(values[:, 0])
        return np.exp(-self.length / self.rate_unit * values[:, self.variables.index(self.rate)].cumsum(axis=0))

    def total(self, flows: Floats) -> Floats:
        """By step and scenario."""
        return np.array(self.signs) @ flows[:, : len(self.signs)]

    @property
    def formula(self) -> str:
        terms = [
            f"{'-' if sign < 0 else '+'} {name}"
            for name, sign in zip(self.components, self.signs, strict=False)
            if sign
        ]
        return " ".join(terms).removeprefix("+ ")


class Response(NamedTuple):
    flows: Floats
    """By step, output and scenario."""
    outside: Array
    """Whether each scenario leaves the training range."""


@dataclass(frozen=True, eq=False)
class Proxy:
    layout: Layout
    reading: Reading | None
    """None for a plain LSTM on raw inputs."""
    arrays: Mapping[str, Array]
    about: Mapping[str, Any] = field(default_factory=dict)
    """Plain data on how it was made and how it scored, with the basis if it has one."""

    @property
    def steps(self) -> int:
        return len(self.arrays["flow_scale"])

    def check_steps(self, steps: int, place: str) -> None:
        if steps > self.steps:
            raise InputError(
                f"has {steps} steps, and the proxy was trained on {self.steps}. Shorten the scenarios, or train "
                "on a longer horizon.",
                place,
            )

    def respond(self, values: Floats, workers: Workers | None = None) -> Response:
        """To values by step, variable and scenario, which may stop short of the trained horizon."""
        from riskpath.proxy.network import respond

        steps, variables, count = values.shape
        self.check_steps(steps, "the scenario set")
        scale, shift, floor, ceiling = (
            self.arrays[f"flow_{name}"][:steps, :, None] for name in ("scale", "shift", "floor", "ceiling")
        )
        result = Response(np.empty((steps, scale.shape[1], count)), np.empty(count, bool))

        # Tiles of one size compile once, fit in cache, and give a scenario the same answer whatever comes with it.
        width = 256 if steps <= 60 else 128 if steps <= 200 else 64 if steps <= 500 else 32

        def work(first: int) -> None:
            tile, lanes = np.ones((steps, variables, width), np.float32), min(width, count - first)
            tile[..., :lanes] = np.clip(values[..., first : first + lanes], -1e30, 1e30)
            figures, outside = (np.asarray(each)[..., :lanes] for each in respond(self.reading, self._on_device, tile))
            flows = figures * scale
            flows += shift
            result.flows[..., first : first + lanes] = np.minimum(
                np.maximum(flows, floor, out=flows), ceiling, out=flows
            )
            result.outside[first : first + lanes] = outside

        for _ in (workers or Workers()).local.map(work, range(0, count, width)):
            pass
        return result

    def has_seen(self, values: Floats) -> Array:
        """Whether each scenario was used in training or tuning."""
        return np.isin(fingerprints(values), self.arrays["seen"])

    def save(self, path: PathLike) -> None:
        details = {"layout": vars(self.layout), "reading": self.reading, "about": self.about}
        save_model(SavedModel(KIND, self.arrays, details), path)

    @cached_property
    def _on_device(self) -> Mapping[str, Array]:
        import jax

        return jax.device_put(
            {name: array for name, array in self.arrays.items() if not name.startswith(("flow_", "seen"))}
        )


def fingerprints(values: Floats) -> Array:
    """A number for each scenario, which survives a trip through a text file of full precision."""
    bits = values.astype(np.float32).view(np.uint32).reshape(-1, values.shape[2])
    return (2 * np.arange(len(bits), dtype=np.uint64) + 1) ** 5 @ bits


def load(path: PathLike) -> Proxy:
    saved = load_model(path, KIND)
    layout: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in saved.details["layout"].items()
    }
    reading = saved.details["reading"]
    return Proxy(Layout(**layout), reading and Reading.of(reading), saved.arrays, saved.details["about"])


ModelLike: TypeAlias = Proxy | PathLike


def as_proxy(model: ModelLike) -> Proxy:
    return model if isinstance(model, Proxy) else load(model)


def range_record(outside: int, count: int) -> dict[str, Any]:
    """How many scenarios left the training range. A stray one among many is to be expected, and gets no note."""
    record = {"scenarios": count, "outside": outside}
    if outside > 0.01 * count:
        warn(describe_range(record))
    return {"training_range": record}


def describe_range(record: Mapping[str, int]) -> str:
    if not record["outside"]:
        return "Every scenario stayed within the proxy's training range."
    return (
        f"{record['outside']:,} of {record['scenarios']:,} scenarios left the proxy's training range. Their flows are "
        "extrapolated, and may be far less accurate than its validation shows."
    )

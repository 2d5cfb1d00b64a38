"""A training run as users see it: the proxy, a plain LSTM beside it, and both against unseen scenarios."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any

from riskpath import __version__
from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.export import to_json
from riskpath.parallel import Figures, Progress, serial_blas
from riskpath.proxy.model import Layout, Proxy
from riskpath.proxy.validation import Validation, r2_text
from riskpath.results import Result

if TYPE_CHECKING:
    from riskpath.proxy.fitting import Fitted

_POOR = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class Training(Result):
    model: Proxy
    validations: Mapping[str, Validation]
    """By kind of scenario. The first gives the headline figures."""
    baseline: Validation | None
    """A plain LSTM on raw inputs, given the same data, optimiser and updates, on the first of those."""
    curve: Sequence[float]
    record: dict[str, Any]

    @property
    def validation(self) -> Validation:
        return next(iter(self.validations.values()))

    @property
    def pv_r2(self) -> float:
        return self.validation.pv_r2

    def save(self, path: PathLike) -> None:
        self.model.save(path)

    def summary(self) -> dict[str, Any]:
        first, *others = self.validations
        return {
            **self.validations[first].summary(),
            "total": self.model.layout.formula,
            "baseline": self.baseline and self.baseline.summary(),
            **{name: self.validations[name].summary() for name in others},
            **self.record,
        }

    def plot(self) -> Any:
        from riskpath.proxy.plots import errors_by_value

        return errors_by_value(self.validation, self.baseline)


def check_settings(effort: float, seed: int) -> None:
    if not 0 < effort <= 100:
        raise InputError(f"must be above 0 and at most 100, not {effort:g}.", "effort")
    if seed < 0:
        raise InputError(f"cannot be negative, and is {seed}.", "seed")


def fit_with_baseline(
    layout: Layout, values: Floats, flows: Floats, baseline: bool, progress: Progress | None, **settings: Any
) -> tuple["Fitted", Proxy | None]:
    """A network this small keeps one core busy, so the baseline trains on a second at the same time."""
    from riskpath.proxy.fitting import fit_arrays

    def stop_if_abandoned(done: int, total: int, figures: Figures) -> None:
        if abandoned.is_set():
            raise CancelledError

    fit, abandoned = partial(fit_arrays, layout, values, flows, **settings), Event()
    with serial_blas(), ThreadPoolExecutor(1) as pool:
        plain = pool.submit(fit, plain=True, progress=stop_if_abandoned) if baseline else None
        try:
            return fit(progress=progress), plain.result().proxy if plain else None
        finally:
            abandoned.set()


def finished(
    fitted: "Fitted",
    validations: Mapping[str, Validation],
    baseline: Validation | None,
    about: dict[str, Any],
    figures: dict[str, Any],
) -> Training:
    """The model keeps `about`: how it was made, to which this adds how it scored."""
    first, seen = next(iter(validations.values())), len(fitted.proxy.arrays["seen"])
    measure = "present value" if first.layout.rate else "summed flows"
    score = f"R² of {measure} {r2_text(first.pv_r2)} on {len(first.ids):,} unseen scenarios, after training on {seen:,}"
    if first.pv_r2 < _POOR:
        warn(f"This proxy is a poor fit: {score}. Give it more scenarios or effort, and every variable that matters.")
    assumptions = about["assumptions"] | {"Total": first.layout.formula, "Proxy": score}
    about = json.loads(to_json(about | {"assumptions": assumptions}))
    counts = {"training_scenarios": seen - fitted.tuning, "tuning_scenarios": fitted.tuning, "updates": fitted.updates}
    model = replace(fitted.proxy, about=about)
    return Training(model, validations, baseline, fitted.curve, counts | figures | origin(model))


def origin(model: Proxy) -> dict[str, Any]:
    """What every result of a proxy says of it."""
    return {"version": __version__} | {
        name: model.about.get(name) for name in ("assumptions", "input_hashes", "in_force_at_horizon")
    }

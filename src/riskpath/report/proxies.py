"""A proxy's training, predictions and validation in words. With `full=False` a page holds what the terminal shows."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from riskpath.proxy import Comparison, Prediction, Training, Validation
from riskpath.proxy.model import describe_range
from riskpath.proxy.validation import r2_text
from riskpath.report.annuities import result_page
from riskpath.report.page import Page, Section, Table
from riskpath.report.wording import money

_KINDS = {"held_out": "Held out", "risk_neutral": "Risk-neutral", "real_world": "Real-world", "planning": "Planning"}
_SIGNED = "Errors are the proxy's figure less the full model's, as a share of that. A negative one understates."


def training_page(result: Training, name: str = "your model", *, full: bool = True) -> Page:
    first, record = result.validation, result.record
    headlines = [_headline(first)]
    tested = {_KINDS[kind]: each for kind, each in result.validations.items()}
    planning = tested.pop("Planning", None)
    if result.baseline is not None:
        headlines.append(
            (r2_text(result.baseline.pv_r2), "for a plain LSTM on raw inputs, with the same data and updates")
        )
        tested["Plain LSTM"] = result.baseline
    headlines.append((f"{record['seconds']:,.0f} s", f"to learn from {record['training_scenarios']:,} scenarios"))
    parts = _accuracy(tested)
    if planning is not None:
        period = "year" if planning.layout.length == 1 else "quarter"
        parts.append(
            f"On {len(planning.ids):,} planning paths, R² of the total flow is at least "
            f"{r2_text(lowest(planning.r2_by_step()))} in every {period}."
        )
    if reserve := record.get("reserve"):
        errors = " and ".join(f"{signed(each['error'])} at {level.upper()}" for level, each in reserve.items())
        parts.append(f"On the real-world scenarios, the error in the reserve is {errors}.")
    sections = [Section("On scenarios kept out of training and tuning", parts), *_details(first, full)]
    if full:
        from riskpath.proxy.plots import learning_curve

        sections.append(Section("Learning", [learning_curve(result.curve)]))
    return proxy_page(f"Cash-flow proxy: {name}", headlines, sections, result, "Error by scenario", full)


def comparison_page(result: Comparison, name: str = "your proxy", *, full: bool = True) -> Page:
    tested = result.validation
    sections = [Section("Against the full model", _accuracy({"Given": tested})), *_details(tested, full)]
    return proxy_page(f"Validation: {name}", [_headline(tested)], sections, result, "Error by scenario", full)


def prediction_page(result: Prediction, name: str = "your proxy", *, full: bool = True) -> Page:
    summary = result.summary()
    headlines = [(f"{summary['scenarios']:,}", f"scenarios of {summary['steps']} steps")]
    table = Table(
        ["", "Mean sum, undiscounted"], [[each, money(total)] for each, total in summary["mean_sums"].items()]
    )
    parts: list[Any] = [table]
    if outside := result.ids[result.outside].tolist():
        listed = ", ".join(map(str, outside[:20])) + " and more" * (len(outside) > 20)
        parts.append(f"Outside the training range: scenario {listed}.")
    return proxy_page(f"Predicted flows: {name}", headlines, [Section("Flows", parts)], result, "Mean flows", full)


def proxy_page(
    title: str, headlines: list[tuple[str, str]], sections: list[Section], result: Any, chart: str, full: bool
) -> Page:
    if found := result.record.get("training_range"):
        sections = [*sections, Section("Training range", [describe_range(found)])]
    return result_page(title, headlines, sections, result, chart, full)


def lowest(scores: Any) -> float:
    return min(scores[np.isfinite(scores)], default=math.nan)


def _median(scores: Any) -> float:
    return float(np.median(scores.compressed())) if scores.count() else math.nan


def signed(error: float | None) -> str:
    return f"{error:+.3%}" if error is not None and math.isfinite(error) else "n/a"


def _measure(tested: Validation) -> str:
    return "present value" if tested.layout.rate else "summed flows"


def _headline(tested: Validation) -> tuple[str, str]:
    return r2_text(tested.pv_r2), f"R² of {_measure(tested)}, on {len(tested.ids):,} unseen scenarios"


def _accuracy(tested: Mapping[str, Validation]) -> list[Any]:
    rows = [
        [
            kind,
            f"{len(each.ids):,}",
            r2_text(each.pv_r2),
            *(signed(tail["error"]) for tail in each.summary()["errors"].values()),
        ]
        for kind, each in tested.items()
    ]
    layout = next(iter(tested.values())).layout
    text = f"For the {_measure(next(iter(tested.values())))} of {layout.formula}. {_SIGNED}"
    if layout.rate is None:
        text += " Name the rate with --rate to see present values."
    return [text, Table(["", "Paths", "R²", "Mean", "CTE70", "CTE95", "CTE98"], rows)]


def _details(tested: Validation, full: bool) -> list[Section]:
    summary = tested.summary()
    rows = [
        [name, *map(r2_text, (whole, flows, _median(by_step)))]
        for name, (whole, flows, by_step) in ((name, each.values()) for name, each in summary["components"].items())
    ]
    sections = [Section("R² by component", [Table(["", _measure(tested).capitalize(), "Flows", "Median step"], rows)])]
    if not full:
        return sections
    from riskpath.proxy.plots import path_against_truth, unexplained_by_step

    worst: list[Any] = []
    truth, estimate = tested.layout.total(tested.truth), tested.layout.total(tested.estimate)
    for position, each in zip(tested.worst(), summary["worst"], strict=True):
        worst.append(
            f"Scenario {each['scenario']}: {_measure(tested)} of {money(each['proxy'])} against {money(each['exact'])}"
            + (", outside the training range." if tested.outside[position] else ".")
        )
        worst.append(path_against_truth(tested.layout, truth[:, position], estimate[:, position]))
    return [
        *sections,
        Section("Unexplained variance by step", [unexplained_by_step(tested)]),
        Section("The worst paths", worst),
    ]

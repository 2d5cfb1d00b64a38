"""The annuity results in words. With `full=False` a page holds just what the terminal shows."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from riskpath.market.martingale import LEAST_BATCHES, Martingale
from riskpath.report.page import Page, Section, Table
from riskpath.report.wording import money
from riskpath.stats import Estimate
from riskpath.va import Explanation, FairFee, Greeks, OptimalFee, Projection, Reserve, Valuation
from riskpath.va.audit import COLUMNS
from riskpath.va.columns import title_of
from riskpath.va.engine import describe_cut_off
from riskpath.va.reserves import LEFT_OUT
from riskpath.va.sensitivities import UNITS

_ROWS_IN_TERMINAL, _ROWS_IN_PAGE = 10, 200


def valuation_page(result: Valuation, name: str = "your block", *, full: bool = True) -> Page:
    kind = value_kind(result.record)
    headlines = [(money(result.value), f"{kind} of claims less rider fees; positive is a liability")]
    headlines.append((error_text(result.standard_error), "standard error"))
    table = estimates({title_of(component): estimate for component, estimate in result.components.items()})
    return result_page(
        f"Value of guarantees: {name}", headlines, [Section("Present values", [table])], result, "By scenario", full
    )


def projection_page(result: Projection, name: str = "your block", *, full: bool = True) -> Page:
    yearly, limit = result.yearly(), _ROWS_IN_PAGE if full else _ROWS_IN_TERMINAL
    claims = sum(yearly[rider].sum() for rider in ("gmdb", "gmab", "gmwb"))
    headlines = [
        (money(claims), "in claims, undiscounted, on average"),
        (money(yearly["rider_fees"].sum()), "in rider fees"),
    ]
    by_year = {str(year): row for year, row in enumerate(zip(*yearly.values(), strict=True), 1)}
    sections = [Section("Mean flows by year", _flows("Year", list(yearly), by_year, limit, full))]
    if result.by:
        totals = {group: list(row.values()) for group, row in result.totals().items()}
        sections.insert(0, Section(f"Mean totals by {result.by}", _flows(result.by, list(yearly), totals, limit, full)))
    return result_page(f"Cash flows: {name}", headlines, sections, result, "Mean flows", full)


def greeks_page(result: Greeks, name: str = "your block", *, full: bool = True) -> Page:
    headlines = [(money(getattr(result, greek).value), f"{greek}, {unit}") for greek, unit in UNITS.items()]
    text = "Each is a change in the liability. A hedge holds the same change in assets."
    table = estimates({title_of(measure): estimate for measure, estimate in result.rows().items()})
    return result_page(
        f"Greeks: {name}", headlines, [Section("Sensitivities", [text, table])], result, "Key-rate rho", full
    )


def reserve_page(result: Reserve, name: str = "your block", *, full: bool = True) -> Page:
    floor = result.cash_surrender_value
    headlines = [
        (money(result.cte70.value), "reserve (CTE70)"),
        (money(result.cte70.value - floor), "above cash surrender value"),
    ]
    rows = [
        [label, money(total), money(total - floor), error_text(error)]
        for label, (total, error) in (("CTE70", result.cte70), ("CTE98", result.cte98))
    ]
    parts = [
        Table(["", "Total", "Above cash value", "Standard error"], rows),
        f"Cash surrender value is {money(floor)}. {LEFT_OUT}",
    ]
    return result_page(
        f"Reserve: {name}", headlines, [Section("Conditional tail expectations", parts)], result, "By scenario", full
    )


def fair_fee_page(result: FairFee, name: str = "your block", *, full: bool = True) -> Page:
    headlines = [(f"{result.rider_fee * 1e4:.2f} bp", "a year, on every policy, makes the block's value zero")]
    headlines.append((f"{error_text(result.standard_error * 1e4)} bp", "standard error"))
    return result_page(f"Fair rider fee: {name}", headlines, [], result, "Value by fee", full)


def optimal_fee_page(result: OptimalFee, name: str = "your block", *, full: bool = True) -> Page:
    surrender = "No fee" if result.with_surrender is None else f"{result.with_surrender * 1e4:.2f} bp"
    headlines = [
        (f"{result.rider_fee * 1e4:.2f} bp", "a year if holders withdraw optimally"),
        (surrender, "if they may also give up the guarantee and take the account"),
        (f"{result.static_fee * 1e4:.2f} bp", "if they take the contractual amount"),
    ]
    text = (
        "An optimal holder takes anything from nothing to all of the guarantee left. The first fee moved by "
        f"{result.grid_error * 1e4:.2f} bp on a finer grid; there is no sampling error."
    )
    sections = [Section("", [text])]
    if full and result.surrendering is not None:
        from riskpath.va.plots import holder_policy

        sections.insert(0, Section("The same, with surrender", [holder_policy(result.surrendering, result.guarantee)]))
    chart = f"What the holder of policy {result.policy_id} does at the first withdrawal date"
    return result_page(f"Fair rider fee: {name}", headlines, sections, result, chart, full)


def explanation_page(result: Explanation, name: str = "your block", *, full: bool = True) -> Page:
    shown = list(COLUMNS) if full else ["step", "fund_return", "account_end", "policies_end", "present_value"]
    rows = [
        [f"{cell:,.2f}" if abs(cell) >= 100 and cell % 1 else f"{cell:,.6g}" for cell in row]
        for row in zip(*(result.steps[column] for column in shown), strict=True)
    ]
    parts: list[Any] = [Table(shown, rows if full else rows[:_ROWS_IN_TERMINAL])]
    parts.append(
        Table([], list(COLUMNS.items()), numeric=False) if full else "For every step and column, add --out FILE.xlsx."
    )
    headlines = [(money(result.present_value), "present value of claims less rider fees, on this scenario")]
    title = f"Policy {result.policy_id} on scenario {result.scenario}: {name}"
    return result_page(title, headlines, [Section("Step by step", parts)], result, "Account and bases", full)


def martingale_page(test: Martingale, name: str = "your basis", *, full: bool = True) -> Page:
    if test.batches < LEAST_BATCHES:
        verdict = ("Untested", f"the martingale test needs {LEAST_BATCHES} scenarios")
    elif test.failing:
        verdict = ("Fails", f"the martingale test for {', '.join(test.failing)}: not for market values")
    elif test.misses_curve:
        verdict = ("Off the curve", "the funds pass the martingale test, but discount factors are not the basis's")
    else:
        verdict = ("Passes", "the martingale test")
    drift = [[title_of(fund), f"{value:+.3%}", error_text(error, ".3%")] for fund, (value, error) in test.drift.items()]
    shown = [index for index, year in enumerate(test.years) if year in (1, 2, 5, test.years[-1]) or year % 10 == 0]
    ratios = [
        [
            f"{test.years[index]:g}",
            *(_with_error(row[index]) for row in test.ratios.values()),
        ]
        for index in shown
    ]
    text = (
        "Each should be 1, within about three standard errors (in brackets). Curve is the mean discount "
        "factor over the basis's."
    )
    sections = [
        Section("Yearly return above the short rate", [Table(["", "Mean", "Standard error"], drift)]),
        Section("Discounted means", [text, Table(["Year", *map(title_of, test.ratios)], ratios)]),
    ]
    if full:
        from riskpath.va.plots import martingale_ratios

        sections.append(Section("By year", [martingale_ratios(test)]))
    return Page(f"{test.description}: {name}", [verdict], sections)


def value_kind(record: Mapping[str, Any]) -> str:
    return "expected present value (real-world, not a market value)" if record["real_world"] else "value"


def record_rows(record: Mapping[str, Any]) -> list[tuple[str, str]]:
    """How a result was made."""
    seed = "" if record["seed"] is None else f", seed {record['seed']}"
    hashes = [(f"Hash of {name}", digest) for name, digest in record["input_hashes"].items()]
    return [*record["assumptions"].items(), ("Made by", f"riskpath {record['version']}{seed}"), *hashes]


def result_page(
    title: str, headlines: list[tuple[str, str]], sections: list[Section], result: Any, chart: str, full: bool
) -> Page:
    """A result's own `headlines` and `sections`, with its `chart`, any cut-off and its assumptions around them."""
    rows = [row for row in record_rows(result.record) if full or not row[0].startswith("Hash")]
    limits = ["interest rates held certain"] if result.record.get("rates_certain") else []
    if left := result.record["in_force_at_horizon"]:
        sections = [Section("Cut off by the horizon", [describe_cut_off(left)]), *sections]
        limits.append(f"guarantees after year {left['years']:g} left out")
    if limits:
        (figure, meaning), *others = headlines
        headlines = [(figure, f"{meaning} (with {' and '.join(limits)})"), *others]
    charts = [Section(chart, [result.plot()])] if full else []
    return Page(title, headlines, [*charts, *sections, Section("Assumptions", [Table([], rows, numeric=False)])])


def estimates(rows: Mapping[str, Estimate]) -> Table:
    return Table(
        ["", "Value", "Standard error"],
        [[name, money(value), error_text(error)] for name, (value, error) in rows.items()],
    )


def _flows(label: str, components: list[str], rows: Mapping[str, Sequence[float]], limit: int, full: bool) -> list[Any]:
    width = len(components) if full else 4
    shown = [[name, *map(money, row[:width])] for name, row in list(rows.items())[:limit]]
    more = [f"There are {len(rows) - limit:,} more rows; --out writes every flow."] * (len(rows) > limit)
    return [Table([label, *map(title_of, components[:width])], shown), *more]


def _with_error(ratio: Estimate) -> str:
    return f"{ratio.value:.4f} ({error_text(ratio.standard_error, '.4f')})"


def error_text(error: float | None, style: str = "") -> str:
    """A standard error, as money unless a format `style` is given."""
    if error is None or math.isnan(error):
        return "unknown"
    return format(error, style) if style else money(error)

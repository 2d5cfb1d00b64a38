"""The proxy's studies in words. With `full=False` a page holds just what the terminal shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.proxy import CashFlowTest, Forecast, Hedge, Nested, Valuation
from riskpath.proxy.studies.distribution import PERCENTILES, VAR_LEVELS
from riskpath.proxy.validation import r2_text
from riskpath.report.annuities import error_text, estimates, value_kind
from riskpath.report.page import Page, Section, Table
from riskpath.report.proxies import lowest, proxy_page, signed
from riskpath.report.wording import money
from riskpath.va.columns import title_of


def cash_flow_page(result: CashFlowTest, name: str = "your proxy", *, full: bool = True) -> Page:
    layout, scores, worst = result.layout, result.scores(), result.worst
    total = layout.total(result.flows)
    headlines = [(money(total[:, worst].sum()), f"in all on the costliest of {len(result.ids):,} planning paths")]
    columns = {"Lowest": total.min(axis=1), "Median": np.median(total, axis=1), "Highest": total.max(axis=1)}
    cells = {label: list(map(money, column)) for label, column in columns.items()}
    if scores and len(result.ids) > 1:
        headlines.insert(
            0, (r2_text(lowest(scores["r2_by_period"])), f"R² of the total flow in the worst {result.period}")
        )
        cells |= {
            label: list(map(r2_text, row))
            for label, row in zip(("R²", "R², all components"), scores.values(), strict=True)
        }
    rows = [[str(period), *row] for period, row in enumerate(zip(*cells.values(), strict=True), 1)]
    sections = [
        Section(
            f"Total flow by {result.period}",
            [f"The total is {layout.formula}.", Table([result.period.title(), *cells], rows)],
        )
    ]
    if full:
        from riskpath.proxy.plots import mean_flows, path_against_truth

        exact = None if result.exact is None else layout.total(result.exact)[:, worst]
        figures = [
            path_against_truth(layout, exact, total[:, worst]),
            mean_flows(layout, result.flows[..., [worst]], "Flow"),
        ]
        sections.insert(
            0, Section(f"The costliest path, number {result.ids[worst]}, in total and by component", figures)
        )
    return proxy_page(f"Cash-flow test: {name}", headlines, sections, result, "Over all paths", full)


def value_page(result: Valuation, name: str = "your proxy", *, full: bool = True) -> Page:
    control, count = result.control, len(result.present_values)
    kind = value_kind(result.record)
    meaning = f"{kind}, unbiased" if control else f"{kind} by the proxy; positive is a liability"
    headlines = [(money(result.value), meaning)]
    headlines.append((error_text(result.standard_error), "standard error" + " from sampling alone" * (not control)))
    text = (
        f"The mean of {count:,} proxy runs. The standard error leaves out the proxy's own error; some runs of the full "
        "model (--check, or --cash-flows) remove that."
    )
    if control and control.runs_saved is not None:
        headlines.append((f"{money(control.runs_saved)}x", "fewer runs of the full model than it alone would need"))
    if control:
        text = (
            f"The 95% confidence interval is {money(control.interval[0])} to {money(control.interval[1])}. The mean of "
            f"{count:,} proxy runs, {money(control.proxy_alone.value)}, is corrected by the full model's mean "
            f"difference from the proxy on {len(control.validation.ids):,} scenarios, where R² is "
            f"{r2_text(control.validation.pv_r2)}."
        )
    table = estimates({title_of(component): each for component, each in result.components.items()})
    return proxy_page(
        f"Valuation: {name}", headlines, [Section("Present values", [text, table])], result, "By scenario", full
    )


def forecast_page(result: Forecast, name: str = "your proxy", *, full: bool = True) -> Page:
    rows, last = result.rows(), len(result.values) - 1
    headlines = [(money(result.values[-1].value), f"value at year {last}, from {money(result.values[0].value)} today")]
    headlines.append((money(result.income["profit"].sum()), "profit until then"))
    header, cells = (
        ["Year", "Proxy", "Standard error"],
        [[str(row["year"]), money(row["proxy"]), error_text(row["standard_error"])] for row in rows],
    )
    text = (
        f"Along {result.path}. Each value is the mean over {result.record['paths']:,} risk-neutral scenarios from "
        "that year."
    )
    if result.exact:
        errors = np.array([row["error"] for row in rows[1:]], float)
        headlines.append(
            (signed(-lowest(-np.abs(errors))).lstrip("+"), "largest error against brute force, from year 1")
        )
        header += ["Brute force", "Error"]
        cells = [[*shown, money(row["exact"]), signed(row["error"])] for shown, row in zip(cells, rows, strict=True)]
        text += " Brute force uses the same ones."
    backing = ", ".join(f"{weight:.0%} {fund}" for fund, weight in result.record["backing"].items())
    note = (
        f"The backing assets are {backing}; a shortfall is borrowed at the short rate. The liability is the value "
        "above. Other flows count as profit when they fall. There are no taxes, dividends or new policies."
    )
    sections = [
        Section("The liability's value", [text, Table(header, cells)]),
        Section("Income statement", [_statement(result.income, 1, full)]),
        Section("Balance sheet", [_statement(result.balance, 0, full), note]),
    ]
    return proxy_page(f"Forecast: {name}", headlines, sections, result, "Value along the path", full)


def nested_page(result: Nested, name: str = "your proxy", *, full: bool = True) -> Page:
    headlines = [
        (money(result.value_at_risk().value), "one-year value at risk, at 99.5%"),
        (money(result.value), "value today"),
    ]
    pairs = {level: (result.value_at_risk(level), result.discounted_quantile(level)) for level in VAR_LEVELS}
    risks = [
        [f"{level:.1%}", *(text for value, error in pair for text in (money(value), error_text(error)))]
        for level, pair in pairs.items()
    ]
    loss = "The loss is the year's flows and the value after it, discounted to today, less today's value."
    spread: list[Any] = [_percentiles(result.years, result.values)]
    if result.inner_error is not None:
        spread.append(
            f"Each path's value is the mean over {result.record['inner']:,} inner scenarios, with a sampling "
            f"error of up to about {money(result.inner_error[0])} at year 1. That widens the distribution a little."
        )
    sections = [
        Section(
            "One-year risk",
            [loss, Table(["Level", "Value at risk", "Standard error", "Discounted value", "Standard error"], risks)],
        ),
        Section("Value at future dates", spread),
    ]
    if (excess := result.excess_reserves()) is not None and result.reserves is not None and result.level is not None:
        parts = [
            _percentiles(result.years, result.reserves),
            "Of which above cash surrender value:",
            _percentiles(result.years, excess),
        ]
        sections.append(Section(f"Projected reserve (CTE{100 * result.level:g})", parts))
    if result.check:
        rows = [
            [str(row["year"]), *(signed(row[f"{each}_error"]).lstrip("+") for each in ("proxy", "least_squares"))]
            for row in result.check
        ]
        text = (
            f"Root mean square error in value, on {len(result.check[0]['exact'])} outer paths from the 0.5th "
            f"percentile to the 99.5th. Each method had {result.check[0]['engine_runs_each']:,} engine runs to "
            "learn from."
        )
        sections.append(Section("Against the engine", [text, Table(["Year", "Proxy", "Least squares"], rows)]))
    return proxy_page(
        f"Nested run by {result.method}: {name}", headlines, sections, result, "Distribution of value", full
    )


def hedge_page(result: Hedge, name: str = "your proxy", *, full: bool = True) -> Page:
    record = result.record
    headlines = [(money(result.capital(kind).value), f"run-off CTE98, {kind}") for kind in result.losses]
    columns = [
        [
            money(result.capital(kind).value),
            error_text(result.capital(kind).standard_error),
            *map(money, (losses.mean(), losses.std(), result.capital(kind, greatest=True).value)),
        ]
        for kind, losses in result.losses.items()
    ]
    labels = ("CTE98", "Its standard error", "Mean", "Standard deviation", "CTE98 of the greatest deficiency")
    rows = list(zip(labels, *columns, strict=True))
    parts: list[Any] = [
        f"On {record['outer']:,} real-world paths: the present value of {record['assumptions']['Total']}, less "
        "the hedge's gains. The greatest deficiency counts all of the insurer's flows to the worst year end, less "
        "the accounts then in force, as a reserve does. It is negative where the accounts more than suffice.",
        Table(["", *(kind.title() for kind in result.losses)], rows),
        f"The hedge holds equity futures for {record['years']:g} years, reset every {12 // record['rebalance']} "
        f"months to a delta from {record['inner']:,} inner scenarios, at a cost of {record['cost']:.2%} of each trade. "
        "Interest rates are not hedged. A short position gives up the equity premium, which raises the mean.",
    ]
    sections = [Section("Capital", parts)]
    if full:
        from riskpath.proxy.studies.plots import fan_by_year

        sections.append(
            Section("The hedge", [fan_by_year(result.years.tolist(), result.deltas, "Equity held; negative is short")])
        )
    return proxy_page(f"Run-off capital: {name}", headlines, sections, result, "By path", full)


def _statement(lines: Mapping[str, Floats], first: int, full: bool) -> Table:
    count = len(next(iter(lines.values())))
    shown = range(count) if full or count <= 6 else [0, 1, 2, count - 1]
    # A terminal is too narrow for six columns of billions.
    unit = 1e6 if not full and max(np.abs(line).max() for line in lines.values()) >= 1e8 else 1
    rows = [
        [title_of(name), *(money(line[at]) if unit == 1 else f"{line[at] / unit:,.1f}" for at in shown)]
        for name, line in lines.items()
    ]
    return Table(["Millions" * (unit > 1), *(f"Year {at + first}" for at in shown)], rows)


def _percentiles(years: Sequence[int], figures: Floats) -> Table:
    shown = PERCENTILES[::2]
    rows = [
        [str(year), money(row.mean()), *map(money, np.percentile(row, shown))]
        for year, row in zip(years, figures, strict=True)
    ]
    return Table(["Year", "Mean", *(f"{each}th percentile" for each in shown)], rows)

"""Prices, backtests, sweeps and experiments in words."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.report.page import Page, Section, Table

if TYPE_CHECKING:
    from riskpath.market.prices import Prices
    from riskpath.trade import Backtest, Experiment, Signal, Sweep
    from riskpath.trade.account import Record
    from riskpath.trade.skill import Skill

_SIDES = {1: "Long", 0: "Cash", -1: "Short"}


def prices_page(prices: "Prices", *, full: bool = True) -> Page:
    headlines = [
        (f"{len(prices):,}", f"bars from {prices.label(0)} to {prices.label(-1)}"),
        (f"{prices.bars_per_year:,.10g}", "bars a year"),
    ]
    rows = [
        [name, f"{close[0]:,.6g}", f"{close[-1]:,.6g}"] for name, close in zip(prices.names, prices.close, strict=True)
    ]
    parts = [Table(["", "First", "Last"], rows), source_text(prices)]
    if full:
        from riskpath.trade.plots import price_curves

        parts.insert(0, price_curves(prices))
    return Page(f"Prices: {prices.name}", headlines, [Section("The series that trading uses", parts)])


def backtest_page(run: "Backtest", *, full: bool = True) -> Page:
    record, holding, settings = run.record, run.baselines["buy_and_hold"], run.settings
    headlines = [
        verdict(run.skill),
        (f"{record.sharpe:.2f}", f"Sharpe ratio after costs; holding had {holding.sharpe:.2f}"),
        (
            f"{record.total_return:+,.1%}",
            f"in all, which {'beat' if record.total_return > holding.total_return else 'did not beat'} holding's "
            f"{holding.total_return:+,.1%}",
        ),
    ]
    period = (
        f"Tested on {len(run.times):,} bars from {run.prices.label(run.first)} to {run.prices.label(-1)}, with "
        f"{len(run.trader.fits):,} fits, each on earlier bars alone. The moving average is of {run.average_bars} "
        "bars."
    )
    cash = "from the file" if run.prices.cash is not None else f"{settings.cash_rate:.2%} a year"
    way = f", {settings.training if len(run.positions) == 1 else 'batch'}" * (settings.method == "rrl")
    facts = [
        ("Prices", source_text(run.prices)),
        (
            "Account",
            f"cost {settings.cost:.3%} a unit traded; cash {cash}; borrowing {settings.borrow_rate:.2%} a year; delay "
            f"{settings.delay} bars",
        ),
        (
            "Trader",
            f"{settings.method}{way}{f', for {settings.objective}' * (settings.method != 'forecast')}; "
            f"{'long or short' if settings.short else 'long or cash'}; {settings.members} voting; seed {run.seed}",
        ),
    ]
    sections = [
        Section("Out of sample", [records_table(run.records), period]),
        Section("Assumptions", [Table([], facts, numeric=False)]),
    ]
    if full:
        from riskpath.trade import plots

        sections[1:1] = [
            Section("Growth", [run.plot(), plots.underwater(run.times, {"Trader": record, "Buy and hold": holding})]),
            Section("Positions", [plots.positions_on_price(run), plots.turnover(run)]),
            Section("The same positions at other costs", [plots.by_cost(run)]),
            Section("Spread over seeds", [plots.members(run)]),
            Section("Each input's influence, as a share of the largest", [plots.influence(run)]),
        ]
    return Page(f"Walk-forward: {run.prices.name}", headlines, sections)


def sweep_page(found: "Sweep", name: str = "your prices", *, full: bool = True) -> Page:
    labels = [", ".join(f"{key} {value}" for key, value in tried.items()) for tried in found.tried]
    headlines = [
        verdict(found.skill),
        (
            f"{found.records[found.best].sharpe:.2f}",
            f"Sharpe ratio of the best in hindsight, which flatters: {labels[found.best]}",
        ),
        (f"{found.chosen.sharpe:.2f}", "from following whichever setting had done best so far"),
        (f"{found.holding.sharpe:.2f}", "from holding"),
    ]
    order = np.argsort([-record.sharpe for record in found.records])[: None if full else 15]
    rows = [
        [labels[each], f"{found.records[each].sharpe:.2f}", f"{found.records[each].total_return:+,.1%}"]
        for each in order
    ]
    sections = [Section("Growth", [found.plot()])] if full else []
    return Page(
        f"Sweep: {name}", headlines, [*sections, Section("Best first", [Table(["", "Sharpe", "Return"], rows)])]
    )


def signal_page(signal: "Signal", *, full: bool = True) -> Page:
    if isinstance(signal.position, dict):
        weights = signal.position | {"cash": 1 - sum(signal.position.values())}
        return Page(
            f"Weights at the close of {signal.date}", [(f"{weight:.1%}", name) for name, weight in weights.items()], []
        )
    before = (
        f", after {_SIDES[round(signal.previous)].lower()} at the close before"
        if isinstance(signal.previous, float)
        else ""
    )
    return Page(
        f"Signal at the close of {signal.date}",
        [(_SIDES[round(signal.position)], f"position {signal.position:g}{before}")],
        [],
    )


def experiment_page(found: "Experiment", *, full: bool = True) -> Page:
    results = found.rows()
    runs, sharpe = results[0]["runs"], "sharpe" if found.name in ("sp500", "gbpusd") else "sharpe_per_bar"
    columns = {
        sharpe: ("Sharpe" + " a bar" * (sharpe != "sharpe"), ".3f"),
        **({"downside_ratio": ("Downside ratio", ".2f")} if full or found.name == "heavy-tails" else {}),
        **({"total_return": ("Return", "+,.0%")} if full or found.name != "heavy-tails" else {}),
        "max_drawdown": ("Worst fall", ".1%"),
        "trading_frequency": ("Bars with a trade", ".1%"),
        "skill_found": ("Skill found", ".0%"),
    }
    rows = [
        [f"{row['group']}: {row['trader']}", *(format(row[key], style) for key, (_, style) in columns.items())]
        for row in results
    ]
    sections = [
        Section(
            f"Means over {runs} runs" if runs > 1 else "Out of sample",
            [found.about, Table(["", *(title for title, _ in columns.values())], rows)],
        )
    ]
    if full:
        from riskpath.trade import plots

        if runs > 1:
            spreads = [
                found.plot(),
                *(
                    plots.spread_over_runs(found, *each)
                    for each in (("trading_frequency", "Share of bars with a trade"), ("max_drawdown", "Worst fall"))
                ),
            ]
            sections.append(Section("Spread over runs", spreads))
        for group in dict.fromkeys(trial.group for trial in found.shown):
            trials = [trial for trial in found.shown if trial.group == group]
            records = {trial.trader: trial.record for trial in trials}
            sections.append(
                Section(
                    f"{group}{', first run' * (runs > 1)}",
                    [plots.growth(trials[0].times, records), plots.underwater(trials[0].times, records)],
                )
            )
    return Page(f"Experiment: {found.name}", [], sections)


def verdict(skill: "Skill") -> tuple[str, str]:
    chance = f"p = {skill.p_value:.2g}" + f" allowing for {skill.trials:,} settings" * (skill.trials > 1)
    if skill.found:
        return "Skill found", f"the timing is better than luck would give ({chance})"
    if skill.p_value < 0.05:
        return "No skill found", f"the timing is better than luck ({chance}), but the return did not beat cash"
    return "No skill found", f"luck could give timing this good ({chance})"


def source_text(prices: "Prices") -> str:
    return f"From {'; '.join(dict.fromkeys(prices.sources))}. {prices.dividends}"


def records_table(records: Mapping[str, "Record"]) -> Table:
    styles = {
        "sharpe": ".2f",
        "downside_ratio": ".2f",
        "total_return": "+,.1%",
        "max_drawdown": ".1%",
        "turnover": ",.1f",
        "exposure": ".0%",
    }
    summaries: dict[str, Any] = {name: record.summary() for name, record in records.items()}
    rows = [
        [name, *(format(figures[key], style) for key, style in styles.items())] for name, figures in summaries.items()
    ]
    return Table(["", "Sharpe", "Downside ratio", "Return", "Worst fall", "Yearly turnover", "Mean position"], rows)

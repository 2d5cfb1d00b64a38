"""Prices, backtests, sweeps and experiments in words."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.report.page import Page, Section, Table

if TYPE_CHECKING:
    from riskpath.market.prices import Prices
    from riskpath.trade import Backtest, Experiment, Signal, Sweep
    from riskpath.trade.account import Record
    from riskpath.trade.verdict import Skill

_SIDES = {1: "Long", 0: "Cash", -1: "Short"}
SETTINGS_PRINTED = 15
NO_FIGURE = "n/a"


def prices_page(prices: "Prices", *, full: bool = True) -> Page:
    headlines = [
        (f"{len(prices):,}", f"bars from {prices.label(0)} to {prices.label(-1)}"),
        (f"{prices.bars_per_year:,.10g}", "bars a year"),
    ]
    rows = [
        [name, f"{close[0]:,.6g}", f"{close[-1]:,.6g}"] for name, close in zip(prices.names, prices.close, strict=True)
    ]
    parts = [Table(["", "First", "Last"], rows), source_text(prices)]
    if prices.cash is not None:
        parts.append(f"Cash is {cash_text(prices)}.")
    if full:
        from riskpath.trade.plots import price_curves

        parts.insert(0, price_curves(prices))
    return Page(f"Prices: {prices.name}", headlines, [Section("The series that trading uses", parts)])


def backtest_page(run: "Backtest", *, full: bool = True) -> Page:
    record, holding, settings = run.record, run.baselines["buy_and_hold"], run.settings
    compared = "beat" if record.total_return > holding.total_return else "did not beat"
    headlines = [
        verdict(run.skill),
        sharpe_headline(
            record, f"Sharpe ratio after costs{interval_text(record)}; holding had {shown(holding.sharpe)}"
        ),
        (f"{record.total_return:+,.1%}", f"in all, which {compared} holding's {holding.total_return:+,.1%}"),
    ]
    period = (
        f"Tested on {len(run.times):,} bars from {run.prices.label(run.first)} to {run.prices.label(-1)}, with "
        f"{len(run.trader.fits):,} fits, each on earlier bars alone. The moving average is of {run.average_bars} "
        "bars."
    )
    cash = cash_text(run.prices, settings.cash_rate)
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
        verdict_section(run.skill, "The timing beats luck"),
        Section("Out of sample", [*records_parts(run.records), period]),
        years_section("By year", run.by_year),
        Section("Assumptions", [Table([], facts, numeric=False)]),
    ]
    if full:
        from riskpath.trade import plots

        sections.insert(
            2, Section("Growth", [run.plot(), plots.underwater({"Trader": record, "Buy and hold": holding})])
        )
        charts = [Section("Positions", [plots.positions_on_price(run), plots.turnover(run)])]
        if record.sharpe is not None:
            charts.append(Section("The same positions at other costs", [plots.by_cost(run)]))
            charts.append(Section("Spread over seeds", [plots.members(run), *_ruined_members(run)]))
        charts.append(Section("Each input's influence, as a share of the largest", [plots.influence(run)]))
        sections[-1:-1] = charts
    return Page(f"Walk-forward: {run.prices.name}", headlines, sections)


def _ruined_members(run: "Backtest") -> list[str]:
    count = run.member_sharpes.count(None)
    return [f"{count} of {len(run.member_sharpes)} seeds were wiped out, and are not drawn."] if count else []


def sweep_page(found: "Sweep", name: str = "your prices", *, full: bool = True) -> Page:
    labels = [", ".join(f"{key} {value}" for key, value in tried.items()) for tried in found.tried]
    best = found.records[found.best]
    headlines = [
        verdict(found.skill),
        sharpe_headline(best, f"Sharpe ratio of the best in hindsight, which flatters: {labels[found.best]}"),
        sharpe_headline(
            found.chosen,
            f"from following whichever setting had done best so far{interval_text(found.chosen)}",
            "following the best setting so far",
        ),
        (shown(found.holding.sharpe), "from holding"),
    ]
    order = np.argsort([-record.standing for record in found.records])[: None if full else SETTINGS_PRINTED]
    rows = [
        [labels[each], _sharpe_cell(found.records[each]), f"{found.records[each].total_return:+,.1%}"] for each in order
    ]
    sections = [
        verdict_section(found.skill, "The best setting's timing beats luck"),
        *([Section("Growth", [found.plot()])] if full else []),
        Section("Best first", [Table(["", "Sharpe", "Return"], rows)]),
        years_section("By year, following the best so far", found.by_year),
    ]
    return Page(f"Sweep: {name}", headlines, sections)


def signal_page(signal: "Signal", *, full: bool = True) -> Page:
    if isinstance(signal.position, dict):
        title = f"Weights at the close of {signal.date}"
        weights = signal.position | {"cash": 1 - sum(signal.position.values())}
        headlines = [(f"{weight:.1%}", name) for name, weight in weights.items()]
    else:
        title = f"Signal at the close of {signal.date}"
        meaning = f"position {signal.position:g}"
        if isinstance(signal.previous, float):
            meaning += f", after {_SIDES[round(signal.previous)].lower()} at the close before"
        headlines = [(_SIDES[round(signal.position)], meaning)]
    return with_saved_verdict(title, headlines, signal.skill)


def with_saved_verdict(title: str, headlines: Sequence[tuple[str, str]], skill: "Skill | None") -> Page:
    """A signal's page, which repeats the verdict that its model was saved with."""
    from riskpath.trade.verdict import NOT_KEPT

    if skill is None:
        unknown = ("Skill unknown", "this model has not been held to the present test of skill")
        return Page(title, [*headlines, unknown], [Section("The verdict", [NOT_KEPT])])
    meanings = [meaning for _, meaning in skill.findings()]
    age = f"The verdict is that of the model's test, which ended on {skill.tested_to}. Later prices play no part in it."
    return Page(title, [*headlines, verdict(skill)], [Section("The verdict", [*meanings, age])])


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
        **({"wiped_out": ("Wiped out", ".0%")} if any(row["wiped_out"] for row in results) else {}),
    }
    rows = [
        [f"{row['group']}: {row['trader']}", *(shown(row[key], style) for key, (_, style) in columns.items())]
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
                    [plots.growth(records), plots.underwater(records)],
                )
            )
    return Page(f"Experiment: {found.name}", [], sections)


def verdict(skill: "Skill") -> tuple[str, str]:
    return skill.headline, skill.reason


def verdict_section(skill: "Skill", against_luck: str) -> Section:
    """Each condition and whether it held, then what the failures usually mean. `against_luck` names the first."""
    from riskpath.trade.decay import LIKELY_ENDED

    meanings = [meaning for _, meaning in skill.findings()]
    if skill.wiped_out:
        return Section("The verdict", meanings)
    conditions = [(against_luck, skill.beats_luck, skill.against_luck)]
    # With no edge, there is nothing for the other conditions to be about.
    if skill.beats_luck:
        recent_evidence = f"p = {skill.recent_p_value:.2g}"
        if not skill.still_present and (skill.ended_probability or 0) > LIKELY_ENDED:
            recent_evidence += "; it has probably ended"
        conditions += [
            ("It survives costs", skill.survives_costs, ""),
            (f"It survives trading {skill.late}", skill.survives_delay, f"p = {skill.delayed_p_value:.2g}"),
            (f"It is still there from {skill.recent_from}", skill.still_present, recent_evidence),
        ]
    rows = [[name, "yes" if held else "no", evidence] for name, held, evidence in conditions]
    return Section("The verdict", [Table([], rows, numeric=False), *meanings])


def years_section(title: str, years: Sequence[Mapping[str, Any]]) -> Section:
    styles = {
        "total_return": ("Return", "+,.1%"),
        "buy_and_hold": ("Holding", "+,.1%"),
        "sharpe": ("Sharpe", ".2f"),
        "exposure": ("Mean position", ".0%"),
        "bars": ("Bars", ","),
    }
    rows = [[str(year["year"]), *(shown(year[key], style) for key, (_, style) in styles.items())] for year in years]
    return Section(title, [Table(["", *(name for name, _ in styles.values())], rows)])


def sharpe_headline(record: "Record", meaning: str, account: str = "the account") -> tuple[str, str]:
    if record.wiped_out:
        return "Wiped out", f"{account} lost everything on {record.date(-1)}, and has no Sharpe ratio"
    return shown(record.sharpe), meaning


def interval_text(record: "Record") -> str:
    interval = record.sharpe_interval
    return "" if interval is None else f" (95% interval {interval[0]:.2f} to {interval[1]:.2f})"


def shown(figure: float | None, style: str = ".2f") -> str:
    return NO_FIGURE if figure is None else format(figure, style)


def source_text(prices: "Prices") -> str:
    return f"From {'; '.join(dict.fromkeys(prices.sources))}. {prices.dividends}"


def cash_text(prices: "Prices", cash_rate: float | None = None) -> str:
    if cash_rate is not None or prices.cash_rate is None:
        return f"{cash_rate or 0:.2%} a year"
    source = f"the file's column {prices.found_cash}" if prices.found_cash else "the file"
    return f"from {source}, at {prices.cash_rate:.2%} a year on average"


def records_parts(records: Mapping[str, "Record"]) -> list[Table | str]:
    """A table of records, and a line for each that was wiped out."""
    styles = {
        "sharpe": ("Sharpe", ".2f"),
        "downside_ratio": ("Downside ratio", ".2f"),
        "total_return": ("Return", "+,.1%"),
        "max_drawdown": ("Worst fall", ".1%"),
        "turnover": ("Yearly turnover", ",.1f"),
        "exposure": ("Mean position", ".0%"),
    }
    rows = []
    for name, record in records.items():
        figures = record.figures()
        rows.append([name, *(shown(figures[key], style) for key, (_, style) in styles.items())])
    ruins = [
        f"{name}: wiped out on {record.date(-1)}, where its record ends."
        for name, record in records.items()
        if record.wiped_out
    ]
    return [Table(["", *(title for title, _ in styles.values())], rows), *ruins]


def _sharpe_cell(record: "Record") -> str:
    return "wiped out" if record.wiped_out else shown(record.sharpe)

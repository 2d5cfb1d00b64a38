"""An exit study in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.report.page import Page, Section, Table
from riskpath.report.trading import (
    interval_text,
    records_parts,
    shown,
    source_text,
    verdict,
    verdict_section,
    with_saved_verdict,
    years_section,
)

if TYPE_CHECKING:
    from riskpath.trade import ExitSignal, ExitStudy


def exits_page(study: "ExitStudy", *, full: bool = True) -> Page:
    means, skill, settings, prices = study.mean_returns, study.skill, study.agent.settings, study.prices
    best = _title(study.best_rule).lower()
    headlines = [
        verdict(skill),
        (f"{means['agent']:+.3%}", "a trade, after costs"),
        (f"{means[study.best_rule]:+.3%}", f"for the best plain rule, {best}"),
    ]
    rows = [
        [
            _title(name),
            f"{means[name]:+.3%}",
            f"{np.mean(each.returns > 0):.0%}",
            f"{np.mean(each.exits - each.entries):.1f}",
        ]
        for name, each in study.trades.items()
    ]
    accounts = {
        _title(name): each
        for name, each in study.accounts.items()
        if full or name in ("agent", study.best_rule, "buy_and_hold")
    }
    games = [
        [_title(name), *(f"{figure:.0%}" for key, figure in each.items() if full or key[0] != "p")]
        for name, each in study.games.items()
    ]
    columns = [
        name for name in ("Mean", "SD", "Least", "25%", "Median", "75%", "Most", "Wins") if full or "%" not in name
    ]
    warning = (
        "Each game compounds 200 trades that overlap in time, as the article's did. No account could do that, so do "
        "not set these beside buy-and-hold."
    )
    facts = [
        (name.title(), f"{len(bars):,} entries, {prices.label(bars[0])} to {prices.label(bars[-1])}")
        for name, bars in study.periods.items()
    ]
    fills = "at the close, as the file has no lows" if prices.ranges is None else "at its price or a worse open"
    facts += [
        ("Gaps", f"{study.gap} bars, for the indicators' reach and the limit"),
        (
            "Game",
            f"cost {settings.cost:.3%} each way; stop {settings.stop:.2%}, filled {fills}; limit {settings.limit} "
            f"bars; discount {settings.discount:g}",
        ),
        (
            "Agent",
            f"window of {settings.window} bars, after round {np.argmax(study.curves[settings.windows[0]]) + 1}; seed "
            f"{study.seed}",
        ),
        ("Prices", source_text(prices)),
    ]
    account = study.accounts["agent"]
    sharpe = f"The agent's Sharpe ratio is {shown(account.sharpe)}{interval_text(account)}."
    sections = [
        verdict_section(skill, "The agent beats every rule, beyond luck"),
        Section("On the same entries", [Table(["", "Mean return", "Wins", "Bars held"], rows)]),
        Section("One position at a time", [*(study.plot() for _ in range(full)), *records_parts(accounts), sharpe]),
        years_section("The agent's account by year", study.by_year),
        Section("100 games of 200 rounds", [Table(["", *columns], games), warning]),
        Section("Assumptions", [Table([], facts, numeric=False)]),
    ]
    if full:
        from riskpath.trade.plots import validation_curves

        sections.insert(-1, Section("Choosing the window and the stopping point", [validation_curves(study.curves)]))
    return Page(f"Exit agent: {prices.name}", headlines, sections)


def exit_signal_page(signal: "ExitSignal", *, full: bool = True) -> Page:
    headlines: list[Any] = [
        (signal.action.title(), f"after {signal.bars_held} bars from {signal.entry_date}: {signal.reason}"),
        (f"{signal.exit_value:+.3%}", "from selling at this close, after costs"),
    ]
    if signal.hold_value != signal.exit_value:
        headlines.append((f"{signal.hold_value:+.3%}", "is the agent's estimate for holding on"))
    return with_saved_verdict(f"Signal at the close of {signal.date}", headlines, signal.skill)


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()

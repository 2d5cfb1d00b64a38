"""Decision processes, multi-state reserves and blackjack in words."""

from typing import TYPE_CHECKING, Any

import numpy as np

from riskpath.report.page import Page, Section, Table

if TYPE_CHECKING:
    from riskpath.mdp import Learned, Solution
    from riskpath.mdp.blackjack import Strategy
    from riskpath.mdp.multistate import Reserves

_ROWS_IN_TERMINAL, _ROWS_IN_PAGE = 20, 300
_STAKES = {"flat": "Flat", "confidence": "By confidence", "good_hands": "Good hands only"}


def solution_page(solution: "Solution", name: str = "your process", *, full: bool = True) -> Page:
    ends, horizon = solution.terminal_states, solution.chosen.ndim == 2
    headlines = [
        (f"{len(solution.values):,}", f"states at a discount of {solution.discount:.10g}"),
        (
            f"{solution.error_bound:.1e}",
            f"bounds the error in every value, after {solution.iterations:,} iterations of "
            f"{solution.method.replace('-', ' ')}",
        ),
    ]
    parts = _by_state(solution.policy, {"Value": solution.values}, full)
    if ends:
        parts.append(f"Terminal, as they have no rows of their own, and so worth 0: {_some(ends)}.")
    title = f"With {len(solution.chosen):,} decisions left" if horizon else "Values and policy"
    charts = [Section("By state", [solution.plot()])] if full else []
    return Page(f"Decision process: {name}", headlines, [*charts, Section(title, parts)])


def learned_page(learned: "Learned", name: str = "your process", *, full: bool = True) -> Page:
    headlines = [(f"{learned.steps[-1]:,}", f"moves of {learned.method}, at a discount of {learned.discount:.10g}")]
    if learned.largest_error is not None:
        headlines.append(
            (
                f"{learned.largest_error:.3g}",
                f"is the largest error in a value, against the exact solution of {learned.against}",
            )
        )
    if learned.never_ends:
        headlines.append(("No value", "can be put on the learned policy, as it never ends. Allow more steps"))
    elif learned.policy_loss is not None:
        headlines.append((f"{learned.policy_loss:.3g}", "is the most that the learned policy gives up in any state"))
    columns = {"Learned": learned.value_array, "Exact": learned.exact, "Standard error": learned.standard_errors}
    parts = _by_state(
        learned.policy,
        {title: learned.choices.by_state(each) for title, each in columns.items() if each is not None},
        full,
    )
    if learned.standard_errors is not None:
        parts.append("The standard error comes from the log's size: replaying the log for longer does not reduce it.")
    if ends := [state for state, ends in learned.choices.by_state(learned.choices.terminal).items() if ends]:
        parts.append(f"Terminal, as no move starts from them, and so worth 0: {_some(ends)}.")
    sections = [Section("Values and policy", parts)]
    if full:
        from riskpath.mdp.plots import falling_error

        closing = [learned.plot()]
        if learned.errors is not None:
            closing += [
                "Dotted lines are the exact values.",
                falling_error(learned.steps, learned.errors, "Largest error"),
            ]
        sections.insert(0, Section("Estimates as experience grows", closing))
    return Page(f"Learned from experience: {name}", headlines, sections)


def reserves_page(result: "Reserves", name: str = "your model", *, full: bool = True) -> Page:
    model, states = result.model, result.model.states
    headlines = [(_figure(result.value), f"is the value of the benefits at age {model.age}")] * bool(model.payments)
    if result.premium is not None:
        headlines.append((_figure(result.premium), "a year is the premium"))
    units = [[state, _figure(result.annuities[state]), _figure(result.insurances.get(state))] for state in states]
    timing = {
        "continuous": "Annuities are paid continuously, and insurances at once.",
        "monthly": "Annuities are paid at the start of each month, and insurances at the end of the month of the move.",
        "yearly": "Annuities are paid at the start of each year, and insurances at the end of the year of the move.",
    }[model.time]
    basis = (
        f"For a life aged {model.age} who starts {model.first_state}, over {model.years} years at interest of "
        f"{np.expm1(model.force):.4%}. {timing}"
    )
    sections = [Section("Present values", [Table(["State", "1 a year while in it", "1 on each entry"], units), basis])]
    if model.payments:
        paid = [[place, _figure(value)] for place, value in result.payments.items()]
        live = np.flatnonzero(result.reserves.any(axis=0))[: None if full else 4]
        every = 1 if full else -(-model.years // 10)
        years = sorted({*range(0, model.years, every), model.years})
        rounded = np.where(np.abs(result.reserves) > 1e-11 * np.abs(result.reserves).max(), result.reserves, 0)
        rows = [[str(model.age + year), *map(_figure, rounded[year, live])] for year in years]
        sections.append(Section("Payments", [Table(["", "Present value"], paid)]))
        sections.append(
            Section(
                "Reserves, before each date's payments",
                [*[result.plot() for _ in range(full)], Table(["Age", *(states[each] for each in live)], rows)],
            )
        )
    if full:
        from riskpath.mdp.plots import by_age

        sections.append(Section("Chance of each state", [by_age(result, result.occupancy, "Chance", ".0%")]))
    return Page(f"Multi-state model: {name}", headlines, sections)


def blackjack_page(strategy: "Strategy", *, full: bool = True) -> Page:
    from riskpath.mdp.blackjack.rules import HANDS, RULES

    stakes, gap = strategy.stakes, strategy.optimal_return - strategy.expected_return
    headlines = [(f"{strategy.expected_return:+.6f}", "a hand, exactly, for a stake of 1")]
    if strategy.method != "exact":
        headlines.append((f"{strategy.optimal_return:+.6f}", "is the optimum"))
        headlines.append(
            (
                f"{gap:.6f}",
                f"short after {strategy.steps[-1]:,} moves, with {strategy.departs.sum()} of {len(HANDS)} hands "
                "played otherwise",
            )
        )
    headlines.append(
        (
            f"{stakes.rates['win']:.1%}",
            f"of hands are won, {stakes.rates['draw']:.1%} drawn and {stakes.rates['loss']:.1%} lost",
        )
    )
    rules = (
        "The deck is infinite, the player hits or sticks, the dealer stands on every 17, and "
        f"{RULES[strategy.game.rules]}."
    )
    rows = [
        [_STAKES[name], f"{each['mean_stake']:.3f}", f"{each['expected_return']:+.4f}", f"{each['sessions_ahead']:.0%}"]
        for name, each in stakes.summary()["staking"].items()
    ]
    why = (
        "A stake fixed before the deal multiplies the game's mean, which is negative under every strategy. The other "
        "two are set after seeing the cards, so they can be larger on good hands than on bad ones. Only that can "
        "turn a profit, and no casino allows it. Confidence is the softmax of the action values: it measures how "
        "clear the choice is, not how good the hand is."
    )
    staking = [Table(["Stakes", "Mean stake", "Exact profit a hand", "Ahead after 100 hands"], rows), why]
    sections = [Section("Strategy", [strategy.plot() if full else _grid(strategy), rules]), Section("Staking", staking)]
    if full:
        from riskpath.mdp.plots import bankrolls, falling_error

        sections += [
            Section(f"Bankroll: {_STAKES[name].lower()}", [bankrolls(profits)])
            for name, profits in stakes.profits.items()
        ]
        if strategy.method != "exact":
            shortfall = falling_error(
                strategy.steps, strategy.optimal_return - strategy.returns, "Short of the optimum"
            )
            sections.insert(1, Section("While learning", [shortfall]))
    return Page(f"Blackjack: {strategy.method}", headlines, sections)


def _grid(strategy: "Strategy") -> Table:
    from riskpath.mdp.blackjack.rules import HANDS

    marks = [
        ("H" if hit else "s") + ("*" if departs else " ")
        for hit, departs in zip(strategy.hit, strategy.departs, strict=True)
    ]
    lines: dict[tuple[bool, int], str] = {}
    for first in range(0, len(HANDS), 10):
        lines[HANDS[first].usable_ace, HANDS[first].total] = " ".join(
            marks[first + 1 : first + 10] + marks[first : first + 1]
        )
    cards = "2  3  4  5  6  7  8  9  10 A"
    rows = [
        ["", cards, cards],
        *([str(total), lines[False, total], lines.get((True, total), "")] for total in range(21, 3, -1)),
    ]
    return Table(["Total", "Hard (H hit, s stick)", "Usable ace (* is not optimal)"], rows, numeric=False)


def _by_state(policy: dict[Any, Any], columns: dict[str, dict[Any, float]], full: bool) -> list[Any]:
    limit = _ROWS_IN_PAGE if full else _ROWS_IN_TERMINAL
    rows = [
        [
            _short(state),
            "" if action is None else _short(action),
            *(_figure(column[state]) for column in columns.values()),
        ]
        for (state, action), _ in zip(policy.items(), range(limit), strict=False)
    ]
    more = [f"There are {len(policy) - limit:,} more states; --out writes them all."] * (len(policy) > limit)
    return [Table(["State", "Action", *columns], rows), *more]


def _some(states: list[Any]) -> str:
    return ", ".join(map(_short, states[:10])) + f" and {len(states) - 10:,} more" * (len(states) > 10)


def _short(label: Any) -> str:
    return str(label) if len(str(label)) <= 24 else f"{str(label)[:11]}...{str(label)[-10:]}"


def _figure(value: float | None) -> str:
    if value is None or np.isnan(value):
        return ""
    return f"{value:,.2f}" if abs(value) >= 1000 else f"{value + 0:.6g}"

"""The charts of decision processes, shared by `.plot()` and the reports."""

from typing import TYPE_CHECKING

import numpy as np
from plotly.graph_objects import Figure

from riskpath import charts
from riskpath.arrays import Floats
from riskpath.mdp.blackjack.rules import HANDS

if TYPE_CHECKING:
    from riskpath.mdp.blackjack import Strategy
    from riskpath.mdp.learning import Learned
    from riskpath.mdp.multistate import Reserves
    from riskpath.mdp.solution import Solution

_MOST_POINTS, _MOST_NAMED, _MOST_ACTIONS = 2000, 40, 6
_MOVES = charts.Axis("Moves seen", "~s", log=True)


def values_by_state(solution: "Solution") -> Figure:
    """Coloured by action. Of a large process, evenly spaced states are drawn."""
    states, values = list(solution.values), np.array(list(solution.values.values()))
    shown = np.unique(np.linspace(0, len(states) - 1, _MOST_POINTS).round().astype(int))
    actions = np.array(["Terminal" if action is None else str(action) for action in solution.policy.values()])[shown]
    actions = actions if len(set(actions)) <= _MOST_ACTIONS else np.full(len(shown), "Value")
    series = {
        str(action): (shown[actions == action] + 1, values[shown[actions == action]])
        for action in dict.fromkeys(actions)
    }
    figure = charts.points(series, charts.Axis("State, in the order met"), charts.Axis("Value", ",.4~r"))
    if len(states) > _MOST_NAMED:
        return figure
    return charts.name_ticks(figure, states).update_traces(marker_size=11).update_xaxes(title_text="State")


def closing_on_truth(learned: "Learned") -> Figure:
    series = {f"State {state}": curve[1:] for state, curve in learned.curve.items()}
    figure = charts.lines(learned.steps[1:].tolist(), series, _MOVES, charts.Axis("Estimated value", ",.4~r"))
    if learned.exact is not None:
        exact = learned.choices.by_state(learned.exact)
        for state, trace in zip(learned.curve, figure.data, strict=True):
            if np.isfinite(exact[state]):
                figure.add_hline(exact[state], line={"color": trace.line.color, "dash": "dot", "width": 1.5})
    return figure


def falling_error(steps: Floats, errors: Floats, title: str) -> Figure:
    return charts.lines(
        steps[1:].tolist(), {title: np.maximum(errors[1:], 1e-6)}, _MOVES, charts.Axis(title, "~g", log=True), [title]
    )


def by_age(result: "Reserves", figures: Floats, title: str, format: str) -> Figure:
    series = {state: column for state, column in zip(result.model.states, figures.T, strict=True) if column.any()}
    return charts.lines(result.ages, series, charts.Axis("Age"), charts.Axis(title, format))


def strategy_chart(strategy: "Strategy") -> Figure:
    """Hard totals on the left and soft ones on the right, each against the dealer's card."""
    kinds, marks = np.full((18, 21), np.nan), np.zeros((18, 21), bool)
    for hand, hit, departs in zip(HANDS, strategy.hit, strategy.departs, strict=True):
        cell = hand.total - 4, (hand.dealer - 2) % 10 + 11 * hand.usable_ace
        kinds[cell], marks[cell] = hit, departs
    across = charts.Axis("Dealer's card: with a hard total (left), and with a usable ace (right)")
    figure = charts.regions(
        np.arange(1, 22), np.arange(4, 22), kinds, ["Stick", "Hit"], across, charts.Axis("Total"), marks
    )
    cards = [*range(2, 11), "A"]
    return charts.name_ticks(figure, [*cards, "", *cards]).update_yaxes(dtick=1).update_layout(height=520)


def bankrolls(profits: Floats) -> Figure:
    levels = (5, 25, 50, 75, 95)
    return charts.fan(
        range(len(profits)),
        np.percentile(profits, levels, axis=1),
        levels,
        charts.Axis("Hands played"),
        charts.Axis("Profit, in full stakes", ".1f"),
        "sessions",
    )

"""The test of skill: an edge must beat luck, survive costs, survive trading late, and still be there."""

from collections.abc import Sequence

import numpy as np

from riskpath.arrays import Floats
from riskpath.trade.account import Record, delayed
from riskpath.trade.decay import LIKELY_ENDED_BY_POSITIONS, RECENT_SHARE, decay_of, latest
from riskpath.trade.smoothing import smoothing_bars
from riskpath.trade.timing import timing_gains, timing_p_value
from riskpath.trade.verdict import LEVEL, Skill, delayed_level

FEWEST_BARS = 5
"""An account that is wiped out sooner leaves nothing to test."""


def skill_of(
    record: Record,
    rivals: Sequence[Record] = (),
    trials: int = 1,
    *,
    signal: Floats | None = None,
    p_value: float | None = None,
) -> Skill:
    """Judge a record.

    Parameters
    ----------
    record
        Positions and what they made, on bars that had no part in training.
    rivals
        The records of the other settings that this one was picked from.
    trials
        How many such searches were made on these prices.
    signal
        By asset and bar, like the positions: the leaning behind each. Unless given, the positions stand for it.
    p_value
        For one trial, from a test against luck of the caller's own. Unless given, the positions' timing is tested.
    """
    bars = len(record.net)
    settings_tried = trials * (1 + len(rivals))
    if bars < FEWEST_BARS:
        return Skill(1.0, False, settings_tried, tested_to=record.date(-1), wiped_out=record.wiped_out)
    excess = record.returns.assets - record.returns.cash
    # Each bar's position was paid for at the close before.
    costs = record.cost * record.traded[:-2]

    def chance_when_late(bars_late: int) -> float:
        others = (delayed(_over(rival.held, bars), bars_late) for rival in rivals)
        return timing_p_value(delayed(record.held, bars_late), excess, others)

    p_value = _allowing_for(trials, chance_when_late(0) if p_value is None else p_value)
    beats_luck = p_value < LEVEL

    net_gains = timing_gains(record.held, excess) - costs
    survives_costs = bool(net_gains.sum() > 0) and record.beat_cash

    # Averaged prices are predictable for as long as the average reaches back, so an edge in them must outlast that.
    smoothing = smoothing_bars(excess)
    delays = {1, max(smoothing, 1)}
    delayed_p_value = _allowing_for(trials, max(chance_when_late(bars_late) for bars_late in delays))
    delayed_gain = min(timing_gains(delayed(record.held, bars_late), excess).sum() for bars_late in delays)
    survives_delay = delayed_p_value < delayed_level(smoothing > 0) and bool(delayed_gain > costs.sum())

    if signal is None:
        decay = decay_of(record.held, excess, LIKELY_ENDED_BY_POSITIONS)
    else:
        decay = decay_of(delayed(_over(signal, bars), 1), excess)
    still_present = decay.present and not record.wiped_out

    return Skill(
        p_value=p_value,
        found=beats_luck and survives_costs and survives_delay and still_present,
        trials=settings_tried,
        beats_luck=beats_luck,
        survives_costs=survives_costs,
        survives_delay=survives_delay,
        still_present=still_present,
        has_gone=beats_luck and decay.gone,
        delayed_p_value=delayed_p_value,
        recent_p_value=decay.p_value,
        recent_from=record.date(-1 - len(latest(net_gains, RECENT_SHARE))),
        tested_to=record.date(-1),
        wiped_out=record.wiped_out,
        looks_averaged=smoothing > 0,
        bars_late=max(delays),
        ended_probability=decay.ended_probability,
    )


def _allowing_for(trials: int, p_value: float) -> float:
    """The chance that the best of so many independent trials does as well."""
    return 1 - (1 - p_value) ** trials


def _over(values: Floats, bars: int) -> Floats:
    """Cut or padded to so many bars, since a wiped-out record is shorter than the others."""
    return np.pad(values[:, :bars], ((0, 0), (0, max(bars - values.shape[1], 0))))

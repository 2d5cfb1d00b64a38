"""Blackjack with an infinite deck, as a decision process. The player hits or sticks; the dealer stands on every 17."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.mdp.process import Process, build

RULES = {
    "plain": "a natural is an ordinary 21",
    "sab": "a natural beats any other 21, as in Sutton and Barto",
    "natural": "a winning natural pays 3 to 2",
}
ACTIONS = ("stick", "hit")
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


class Hand(NamedTuple):
    total: int
    dealer: int
    usable_ace: bool
    natural: bool = False


HANDS = [
    Hand(total, dealer, soft) for soft in (False, True) for total in range(12 if soft else 4, 22) for dealer in _CARDS
]
"""What a player sees, and so what a policy is over. A natural looks like any soft 21."""
STATES = [*HANDS, *(Hand(21, dealer, True, True) for dealer in _CARDS)]
SEEN_AS = np.array([HANDS.index(hand._replace(natural=False)) for hand in STATES])


@dataclass(frozen=True, eq=False)
class Table:
    rules: str
    process: Process
    """Its states are the hands, then the naturals, then the end."""
    deal: Floats

    def pairs(self, hit: Array) -> Array:
        """From whether to hit on each of `HANDS`."""
        return np.append(self.process.offsets[: len(STATES)] + hit[SEEN_AS], -1)


def table_for(rules: str) -> Table:
    name = {"sutton barto": "sab"}.get(words(rules), words(rules))
    if name not in RULES:
        raise InputError(f"must be one of {', '.join(RULES)}, not {rules!r}.", "rules")
    return _table(name)


@cache
def _table(rules: str) -> Table:
    places, end = {hand: place for place, hand in enumerate(STATES)}, len(STATES)
    outcomes: dict[tuple[int, int, int, float], float] = defaultdict(float)
    for hand, place in places.items():
        for card, chance in _CARDS.items():
            total, soft = _draw(hand.total, hand.usable_ace, card)
            outcomes[
                (place, 1, end, -1.0) if total > 21 else (place, 1, places[Hand(total, hand.dealer, soft)], 0.0)
            ] += chance
            opening = _draw(*_draw(0, False, hand.dealer), card)
            for final, share in _dealer_finishes(*opening).items():
                outcomes[place, 0, end, _payoff(rules, hand, final, opening[0] == 21)] += chance * share
    deal = np.zeros(end + 1)
    for first, second, dealer in product(_CARDS, repeat=3):
        total, soft = _draw(*_draw(0, False, first), second)
        deal[places[Hand(total, dealer, soft, total == 21)]] += _CARDS[first] * _CARDS[second] * _CARDS[dealer]
    state, action, later, reward = map(np.array, zip(*outcomes, strict=True))
    process = build(
        "blackjack", [*STATES, "end"], ACTIONS, state, action, later, np.array(list(outcomes.values())), reward
    )
    return Table(rules, process, deal)


def _draw(total: int, soft: bool, card: int) -> tuple[int, bool]:
    hard = total - 10 * soft + card
    usable = (soft or card == 1) and hard <= 11
    return hard + 10 * usable, usable


@cache
def _dealer_finishes(total: int, soft: bool) -> dict[int, float]:
    """The chance of each final total, with 0 for a bust."""
    if total >= 17:
        return {total * (total <= 21): 1.0}
    finals: dict[int, float] = {}
    for card, chance in _CARDS.items():
        for final, share in _dealer_finishes(*_draw(total, soft, card)).items():
            finals[final] = finals.get(final, 0) + chance * share
    return finals


def _payoff(rules: str, hand: Hand, dealer_total: int, dealer_natural: bool) -> float:
    result = float(np.sign(hand.total - dealer_total))
    if hand.natural and rules == "sab" and not dealer_natural:
        return 1.0
    return 1.5 if hand.natural and rules == "natural" and result > 0 else result

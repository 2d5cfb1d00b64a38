"""Three ways to a blackjack strategy, each scored exactly."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.learn.network import forward
from riskpath.learn.q_settings import QSettings
from riskpath.learn.training import Arrays, Learner, train
from riskpath.mdp.blackjack.rules import HANDS, STATES, Table, table_for
from riskpath.mdp.blackjack.staking import Stakes, stakes_for
from riskpath.mdp.experience import Sampler
from riskpath.mdp.learning import Tabular
from riskpath.mdp.solvers import solve
from riskpath.parallel import Progress
from riskpath.results import Result

METHODS = ("exact", "q-learning", "dqn")
ARTICLE = QSettings(
    steps=30_000,
    tables=1,
    batch=64,
    learning_rate=3e-4,
    anneal=False,
    discount=0.99,
    exploration=(0.99, 0.02),
    exploration_decay=0.995,
)
"""The exploration, discount and learning rate of "Blackjack, Stocks, and Reinforcement Learning". It gives no more."""
_TABULAR_STEPS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Strategy(Result):
    game: Table
    method: str
    action_values: Floats
    """By hand, for sticking and for hitting, as the method believes them."""
    optimal_values: Floats
    steps: Array
    returns: Floats
    """The exact return of the policy held after each of `steps`."""
    updates: int
    seconds: float
    seed: int

    @property
    def hit(self) -> Array:
        return _hits(self.action_values)

    @cached_property
    def expected_return(self) -> float:
        return expected_return(self.game, self.hit)

    @cached_property
    def optimal_return(self) -> float:
        return expected_return(self.game, _hits(self.optimal_values))

    @property
    def departs(self) -> Array:
        return self.hit != _hits(self.optimal_values)

    @cached_property
    def stakes(self) -> Stakes:
        return stakes_for(self.game, self.hit, self.action_values, self.seed)

    def table(self) -> dict[str, Any]:
        """`cost` is what one wrong move loses when that hand comes up."""
        total, dealer, usable_ace, _ = map(list, zip(*HANDS, strict=True))
        costs = np.abs(np.diff(self.optimal_values))[:, 0] * self.departs
        return {
            "total": total,
            "dealer": dealer,
            "usable_ace": usable_ace,
            "hit": self.hit.tolist(),
            "cost": costs.tolist(),
        }

    def summary(self) -> dict[str, Any]:
        rows = [dict(zip(self.table(), row, strict=True)) for row in zip(*self.table().values(), strict=True)]
        return {
            "expected_return": self.expected_return,
            "optimal_return": self.optimal_return,
            "policy": [{name: row[name] for name in ("total", "dealer", "usable_ace", "hit")} for row in rows],
            "departures": [row for row, departs in zip(rows, self.departs, strict=True) if departs],
            **self.stakes.summary(),
            "method": self.method,
            "rules": self.game.rules,
            "steps": self.steps[-1],
            "updates": self.updates,
            "seconds": self.seconds,
            "seed": self.seed,
        }

    def plot(self) -> Any:
        from riskpath.mdp.plots import strategy_chart

        return strategy_chart(self)


def play(
    method: str = "exact",
    *,
    rules: str = "plain",
    steps: int | None = None,
    settings: QSettings | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Strategy:
    """Solve the game, or learn it from `steps` moves of play. `settings` are for `dqn`; `ARTICLE` is one choice."""
    started, game, name = time.perf_counter(), table_for(rules), words(method).replace(" ", "-")
    if name not in METHODS:
        raise InputError(f"must be one of {', '.join(METHODS)}, not {method!r}.", "method")
    if (settings and name != "dqn") or (steps is not None and name == "exact"):
        raise InputError(f"{name} takes no {'preset or settings' if settings else 'steps'}.", "method")
    if seed < 0:
        raise InputError(f"cannot be negative, and is {seed}.", "seed")
    process = game.process
    later = np.bincount(process.pair_of, process.probabilities * solve(process, 1).value_array[process.next_states])
    optimal = (process.rewards + later).reshape(-1, 2)[: len(HANDS)]
    found, ends, returns, updates = optimal, np.zeros(1, int), [expected_return(game, _hits(optimal))], 0
    if name != "exact":
        learner, read, ends, updates = _deep(game, steps, settings) if name == "dqn" else _tabular(game, steps)
        training = train(
            learner, lambda state: {"return": expected_return(game, _hits(read(state)))}, seed, "", None, progress
        )
        found, returns = read(training.state), [float(row["return"] or 0) for row in training.curve]
    return Strategy(game, name, found, optimal, ends, np.array(returns), updates, time.perf_counter() - started, seed)


def expected_return(game: Table, hit: Array) -> float:
    """Exactly, for a stake of 1, from whether to hit on each of `HANDS`."""
    return float(game.deal @ solve(game.process.following(game.pairs(np.asarray(hit, bool))), 1).value_array)


def features() -> Floats:
    """What the network sees of each state. Were naturals not marked, their bonus would seem to go with any soft 21."""
    total, dealer, soft, natural = np.array([*STATES, STATES[0]], float).T
    dealer = np.where(dealer == 1, 11, dealer)
    marks = (total[:, None] >= np.arange(12, 22)) - 0.5, 1.5 * (dealer[:, None] == np.arange(2, 12))
    return np.column_stack([(total - 14) / 3, (dealer - 6.5) / 2, 2 * soft - 1, natural, *marks])


def _hits(action_values: Floats) -> Array:
    return action_values[:, 1] > action_values[:, 0]


_Player = tuple[Learner, Callable[[Arrays], Floats], Array, int]


def _tabular(game: Table, steps: int | None) -> _Player:
    learner = Tabular(Sampler(game.process, game.deal), 1.0, _TABULAR_STEPS if steps is None else steps)
    return (
        learner,
        lambda state: state["table"][: 2 * len(HANDS), 1].reshape(-1, 2),
        learner.ends,
        int(learner.ends[-1]),
    )


def _deep(game: Table, steps: int | None, settings: QSettings | None) -> _Player:
    from riskpath.learn.deep_q import DeepQ
    from riskpath.mdp.games import as_game

    if settings is None:
        # A short run plays fewer tables, so that it still makes enough updates.
        settings = QSettings() if steps is None else QSettings(tables=int(np.clip(steps // 4000, 1, 1024)))
    seen = features()
    learner = DeepQ(
        *as_game(game.process, seen, game.deal),
        settings if steps is None else settings.replace(steps=steps),
    )
    ends = np.arange(learner.rounds + 1) * (learner.steps // learner.rounds)
    return learner, lambda state: forward(learner.weights(state), seen[: len(HANDS)], relu=True), ends, learner.updates

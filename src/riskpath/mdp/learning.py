"""Values and policies learned from experience alone, each scored against the exact answer."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.labels import words
from riskpath.files.table import TableSource
from riskpath.learn.training import Arrays, train
from riskpath.mdp.experience import Environment, Sampler, Simulator, update
from riskpath.mdp.process import Choices, Policy, Process, fold
from riskpath.mdp.process_file import Log, ProcessLike, read_experience, read_policy, read_process
from riskpath.mdp.solvers import check_discount, solve
from riskpath.parallel import Figures, Progress
from riskpath.results import Result, blank_where_nan

METHODS = ("q-learning", "td", "evaluate-improve")
MAX_STEPS = 2_000_000_000
_ROUNDS, _AT_ONCE, _TRACKED, _LAST_EXPLORATION, _MOST_FOR_ERRORS = 60, 250_000, 4, 0.2, 3000


class Tabular:
    """A learner for the training loop. Rounds grow, so that the first moves show and later evaluations settle."""

    def __init__(self, simulator: Simulator, discount: float, steps: int, greedy: bool = True) -> None:
        if not 100 <= steps <= MAX_STEPS:
            raise InputError(f"must be from 100 to {MAX_STEPS:,}, not {steps:,}.", "steps")
        self._simulator, self._choices, self._discount, self._greedy = simulator, simulator.choices, discount, greedy
        self.ends = np.unique(np.append(0, np.geomspace(max(steps // 10_000, 20), steps, _ROUNDS).round())).astype(int)
        self.rounds = len(self.ends) - 1

    def start(self, random: np.random.Generator) -> Arrays:
        return {
            "table": np.zeros((len(self._choices.action_of), 5)),
            "chosen": self._choices.first_pairs,
            "endings": np.zeros(()),
        }

    def advance(self, state: Arrays, index: int, random: np.random.Generator) -> Arrays:
        table, chosen, endings = state["table"], state["chosen"], state["endings"]
        for done in range(self.ends[index], self.ends[index + 1], _AT_ONCE):
            count = min(_AT_ONCE, self.ends[index + 1] - done)
            moves = self._simulator.play(chosen, _LAST_EXPLORATION ** (done / self.ends[-1]), count, random)
            endings = endings + np.sum(chosen[moves.next_states] < 0)
            # An estimate must outlast the moves that its value looks ahead to.
            ahead = 1 / (1 - self._discount * (1 - (endings + 1) / (done + count + 2)))
            update(
                self._choices.offsets,
                self._choices.state_of,
                *moves,
                chosen,
                self._greedy,
                self._discount,
                2 * ahead,
                table,
            )
        return {"table": table, "chosen": self._best(table), "endings": endings}

    def _best(self, table: Floats) -> Array:
        choices = self._choices
        tried, live = np.where(table[:, 2] > 0, table[:, 1], -np.inf), ~choices.terminal
        firsts, chosen = choices.offsets[:-1][live], choices.first_pairs
        best = np.repeat(np.maximum.reduceat(tried, firsts), np.diff(choices.offsets)[live])
        chosen[live] = np.minimum.reduceat(np.where(tried == best, np.arange(len(tried)), len(tried)), firsts)
        return chosen


@dataclass(frozen=True, eq=False, repr=False)
class Learned(Result):
    choices: Choices
    method: str
    discount: float
    value_array: Floats
    """By state; NaN where it was never visited."""
    chosen: Array
    exact: Floats | None
    against: str | None
    """What `exact` is the solution of."""
    policy_loss: float | None
    """The most that the learned policy gives up in any state; infinite if it never ends and there is no discount."""
    standard_errors: Floats | None
    """For a log: how far each value could be off because the log is finite."""
    steps: Array
    curve: dict[Any, Floats]
    """A few states' estimates after each of `steps`."""
    errors: Floats | None
    """The largest error after each."""
    seconds: float

    @cached_property
    def values(self) -> dict[Any, float]:
        return self.choices.by_state(self.value_array)

    @cached_property
    def policy(self) -> dict[Any, Any]:
        return self.choices.named_policy(np.where(np.isnan(self.value_array), -1, self.chosen))

    @property
    def largest_error(self) -> float | None:
        """At the end of learning. None if no state has both a learned and an exact value."""
        return None if self.errors is None or np.isnan(self.errors[-1]) else float(self.errors[-1])

    @property
    def never_ends(self) -> bool:
        """Whether there is no discount and the learned policy goes round for ever, so that it has no value."""
        return self.policy_loss == np.inf

    def summary(self) -> dict[str, Any]:
        def named(figures: Floats | None) -> dict[Any, float | None] | None:
            return None if figures is None else self.choices.by_state(blank_where_nan(figures))

        return {
            "values": named(self.value_array),
            "policy": self.policy,
            "terminal_states": [state for state, ends in self.choices.by_state(self.choices.terminal).items() if ends],
            "exact_values": named(self.exact),
            "scored_against": self.against,
            "largest_error": self.largest_error,
            "policy_loss": None if self.never_ends else self.policy_loss,
            "never_ends": self.never_ends,
            "standard_errors": named(self.standard_errors),
            "method": self.method,
            "discount": self.discount,
            "steps": self.steps[-1],
            "seconds": self.seconds,
        }

    def table(self) -> dict[str, Any]:
        figures = {"value": self.value_array, "exact": self.exact, "standard_error": self.standard_errors}
        named = {"state": [str(state) for state in self.choices.states], "action": list(self.policy.values())}
        return named | {name: blank_where_nan(each) for name, each in figures.items() if each is not None}

    def plot(self) -> Any:
        from riskpath.mdp.plots import closing_on_truth

        return closing_on_truth(self)


def learn(
    experience: Any,
    discount: float,
    *,
    method: str = "q-learning",
    policy: "Policy | TableSource | None" = None,
    truth: "ProcessLike | None" = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Learned:
    """From a process to simulate, a log of moves to replay, or a Gymnasium environment.

    `td` evaluates `policy`, which for a log is by default what the log shows. `evaluate-improve` evaluates a policy for
    a round, turns greedy, and repeats. The score is against `truth` if given, else the process or the log's
    frequencies.
    """
    started, method = time.perf_counter(), words(method).replace(" ", "-")
    check_discount(discount)
    if method not in METHODS or seed < 0:
        raise InputError(
            f"must be one of {', '.join(METHODS)}." if seed >= 0 else "cannot be negative.",
            "method" if seed >= 0 else "seed",
        )
    if policy is not None and method != "td":
        raise InputError("is evaluated by the method td; the others find their own.", "policy")
    source = Environment(experience) if hasattr(experience, "action_space") else read_experience(experience)
    known = None if truth is None else read_process(truth)
    simulator, exposure, known = _prepare(
        source, known, method == "td", None if policy is None else read_policy(policy)
    )
    choices = simulator.choices
    against = (
        "the true process"
        if truth is not None
        else "the log's own frequencies"
        if isinstance(source, Log)
        else "the process"
    )
    exact = None if known is None else _aligned(choices, solve(known, discount).values)
    usual = 300_000 if isinstance(source, Environment) else int(np.clip(50_000 * len(choices.action_of), 5e6, 5e7))
    learner = Tabular(simulator, float(discount), usual if steps is None else steps, method == "q-learning")
    live = np.flatnonzero(~choices.terminal)
    tracked = np.unique(live[np.linspace(0, len(live) - 1, _TRACKED).astype(int)])

    def measure(state: Arrays) -> Figures:
        values = np.nan_to_num(_values(state), nan=0) if not state["table"].any() else _values(state)
        error = None if exact is None else float(np.fmax.reduce(np.abs(values - exact)))
        return {"error": error} | {str(each): float(np.nan_to_num(values[each])) for each in tracked}

    training = train(learner, measure, seed, "", None, progress)
    values, chosen = _values(training.state), training.state["chosen"]
    if (missed := np.isnan(values).sum()) and not isinstance(source, Environment):
        warn(f"{missed:,} states were never visited, and have no value. Allow more steps.")
    return Learned(
        choices,
        method,
        discount,
        values,
        chosen,
        exact,
        None if known is None else against,
        None if known is None or method == "td" else _policy_loss(choices, chosen, known, discount),
        None if exposure is None else _standard_errors(choices, chosen, exposure, values, discount),
        learner.ends,
        {choices.states[each]: np.array([row[str(each)] for row in training.curve]) for each in tracked},
        None if exact is None else np.array([row["error"] for row in training.curve]),
        time.perf_counter() - started,
    )


def _prepare(
    source: Environment | Process | Log, known: Process | None, evaluating: bool, policy: Policy | None
) -> tuple[Simulator, Floats | None, Process | None]:
    """What to play, how often a log saw each of its pairs, and the process to score against."""
    if isinstance(source, Environment):
        if evaluating:
            raise InputError("td takes a process or a log. Log the policy's moves in the environment first.", "method")
        return source, None, known
    process, exposure = (source.process, source.exposure) if isinstance(source, Log) else (source, None)
    if evaluating:
        weights = source.as_logged() if isinstance(source, Log) and policy is None else process.weights(policy or {})
        if known is not None:
            named: dict[Any, dict[Any, float]] = {}
            for (state, action), weight in zip(process.pair_keys(), weights, strict=True):
                named.setdefault(state, {})[action] = weight
            known = known.under(known.weights(named))
        if exposure is not None:
            exposure = 1 / np.bincount(process.state_of, weights**2 / exposure, len(process.states))[~process.terminal]
        process = process.under(weights)
    return Sampler(process), exposure, known or process


def _values(state: Arrays) -> Floats:
    average, visits = state["table"][state["chosen"], 1:3].T
    return np.where(state["chosen"] < 0, 0, np.where(visits > 0, average, np.nan))


def _aligned(choices: Choices, values: dict[Any, float]) -> Floats:
    folded = {fold(state): value for state, value in values.items()}
    aligned = np.array([values.get(state, folded.get(fold(state), np.nan)) for state in choices.states])
    if np.isnan(aligned[~choices.terminal]).all():
        raise InputError(f"has none of the states of {choices.name}.", "truth")
    return aligned


def _policy_loss(choices: Choices, chosen: Array, known: Process, discount: float) -> float | None:
    """None where the learned policy does not cover the true process."""
    if choices is not known:
        named = {fold(state): action for state, action in choices.named_policy(chosen).items()}
        try:
            weights = known.weights(
                {state: named.get(fold(state)) for state, ends in known.by_state(known.terminal).items() if not ends}
            )
        except InputError:
            return None
    followed = known.following(chosen) if choices is known else known.under(weights)
    best = solve(known, discount)
    try:
        own = solve(followed, discount)
    except InputError:
        return np.inf
    loss = float(np.max(best.value_array - own.value_array))
    return loss if loss > best.error_bound + own.error_bound else 0.0


def _standard_errors(choices: Any, chosen: Array, exposure: Floats, values: Floats, discount: float) -> Floats | None:
    """By the delta method: each state's noise in one move, counted as often as the discounted chain passes through
    it."""
    if len(values) > _MOST_FOR_ERRORS or np.isnan(values).any():
        return None
    chain = choices.following(chosen)
    origin, count = chain.state_of[chain.pair_of], len(values)
    surprise = chain.outcome_rewards + discount * values[chain.next_states] - values[origin]
    noise = np.bincount(origin, chain.probabilities * surprise**2, count) / exposure[chosen]
    moves = np.zeros((count, count))
    np.add.at(moves, (origin, chain.next_states), discount * chain.probabilities)
    # A state that only rests in place would make the undiscounted equations singular.
    moves[np.diag(moves) == 1] = 0
    try:
        return np.sqrt(np.linalg.inv(np.eye(count) - moves) ** 2 @ noise)
    except np.linalg.LinAlgError:
        return None

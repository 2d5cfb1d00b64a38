"""Reserves as a value function: V(t) = this year's payments + discount x P(t, t + 1) V(t + 1).

In continuous time that is Thiele's equation. A year's chances and expected payments come from matrix exponentials over
its months (Blanes and Moan's fourth-order scheme), which stay exact for constant forces and stable for large ones.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.specification import within
from riskpath.mdp.multistate.model import InState, Insurance, Model, Payment
from riskpath.mdp.multistate.model_file import load_model
from riskpath.mdp.process import SUM_TOLERANCE
from riskpath.parallel import serial_blas
from riskpath.results import Result

_MONTHS = 12
_NODES = 0.5 + np.array([-1, 1]) * 3**0.5 / 6
_MIXES = 0.25 + np.array([[1, -1], [-1, 1]]) * 3**0.5 / 6


@dataclass(frozen=True, eq=False, repr=False)
class Reserves(Result):
    model: Model
    value: float
    """Of the benefits today: the single premium."""
    premium: float | None
    """A year: as given, or else the level one that makes today's reserve zero."""
    payments: dict[str, float]
    """The present value of each."""
    annuities: dict[str, float]
    """Of 1 a year while in each state, over the term."""
    insurances: dict[str, float]
    """Of 1 on each entry to a state."""
    reserves: Floats
    """By year from 0 and state, just before that date's premium, annuity and endowment."""
    occupancy: Floats
    """The chance of being in each state, by year from 0."""

    @property
    def ages(self) -> range:
        return range(self.model.age, self.model.age + len(self.reserves))

    def summary(self) -> dict[str, Any]:
        def by_state(figures: Floats) -> dict[str, dict[int, float]]:
            return {
                state: dict(zip(self.ages, column.tolist(), strict=True))
                for state, column in zip(self.model.states, figures.T, strict=True)
            }

        figures = {name: getattr(self, name) for name in ("value", "premium", "payments", "annuities", "insurances")}
        return figures | {
            "reserves": by_state(self.reserves),
            "probabilities": by_state(self.occupancy),
            "time": self.model.time,
            "start": self.model.first_state,
        }

    def table(self) -> dict[str, Any]:
        states = self.model.states
        rows = {"age": np.repeat(self.ages, len(states)), "state": states * len(self.ages)}
        return rows | {"probability": self.occupancy.ravel(), "reserve": self.reserves.ravel()}

    def plot(self) -> Any:
        from riskpath.mdp.plots import by_age

        return by_age(self, self.reserves, "Reserve", ",.4~r")


def reserves(model: Model | PathLike) -> Reserves:
    if isinstance(model, str | os.PathLike):
        loaded = load_model(model)
        with within(str(model)):
            return reserves(loaded)
    states, count = model.states, len(model.states)
    start = states.index(model.first_state)
    with serial_blas():
        moves, annuities, entries = _years(model)
    occupancy = np.eye(1, count, start).repeat(model.years + 1, axis=0)
    for year, move in enumerate(moves):
        occupancy[year + 1] = occupancy[year] @ move

    def values(flows: Floats, last: Floats | float = 0.0) -> Floats:
        """From each year's expected payments by state, valued at its start."""
        found = np.zeros((model.years + 1, count)) + last
        for year in reversed(range(model.years)):
            found[year] = flows[year] + np.exp(-model.force) * moves[year] @ found[year + 1]
        return found

    def unit(place: str, payment: InState | Insurance) -> Floats:
        if isinstance(payment, Insurance):
            origins = np.isin(states, payment.origin or states)
            return values(_schedule(model, payment)[:, None] * (entries[..., states.index(payment.to)] @ origins))
        paid = np.isin(states, payment.state)
        if not place.startswith("endowment"):
            return values(_schedule(model, payment)[:, None] * (annuities @ paid))
        due = payment.deferred + payment.years if payment.years else model.years
        flows = np.outer(np.arange(model.years + 1) == due, paid) * (1 + payment.growth) ** due
        return values(flows, flows[-1])

    units = {place: unit(place, payment) for place, payment in model.payments.items()}
    amounts = {place: payment.amount for place, payment in model.payments.items() if place != "premium"}
    total = sum((amount * units[place] for place, amount in amounts.items()), np.zeros_like(occupancy))
    value, premium = float(total[0, start]), None
    if model.premium is not None:
        if not units["premium"][0, start] > 0:
            raise InputError(f"is never paid by a life that starts {states[start]}.", "premium")
        premium = (
            model.premium.amount
            if "amount" in model.premium.model_fields_set
            else value / float(units["premium"][0, start])
        )
        total, amounts["premium"] = total - premium * units["premium"], premium
    left = [place for place, state in enumerate(states) if any(state in move.origin for move in model.transition)]
    if model.term is None and (alive := occupancy[-1, left].sum()) * np.exp(-model.force * model.years) > 1e-4:
        warn(
            f"the model stops at age {model.age + model.years}, when {alive:.2%} of lives could still change state. "
            "Later payments are left out."
        )
    today = occupancy[:-1] * np.exp(-model.force * np.arange(model.years))[:, None]
    entered = dict(zip(states, np.einsum("ts,tsij->j", today, entries).tolist(), strict=True))
    return Reserves(
        model,
        value,
        premium,
        {place: amount * float(units[place][0, start]) for place, amount in amounts.items()},
        dict(zip(states, np.einsum("ts,tsj->j", today, annuities).tolist(), strict=True)),
        {move.to: entered[move.to] for move in model.transition},
        total,
        occupancy,
    )


def _schedule(model: Model, payment: Payment) -> Floats:
    years = np.arange(model.years)
    applies = (years >= payment.deferred) & (years < payment.deferred + (payment.years or model.years))
    return applies * (1 + payment.growth) ** years


def _years(model: Model) -> tuple[Floats, Floats, Floats]:
    """By year and opening state: the chance of each closing state; and, valued at the year's start, 1 a year while in
    each state, and 1 on each move from one state to another."""
    from scipy.linalg import expm

    count, times = len(model.states), (np.arange(_MONTHS)[:, None] + _NODES) / _MONTHS
    forces, jumps = _rates(model, model.age + np.arange(model.years)[:, None, None] + times)
    origins, targets = np.nonzero(forces.any(axis=(0, 1, 2)))
    paid_at = {"continuous": times, "monthly": np.ceil(times * _MONTHS) / _MONTHS, "yearly": np.ones_like(times)}[
        model.time
    ]
    chances, discount = np.tile(np.eye(count), (model.years, 1, 1)), np.exp(-model.force * paid_at)
    annuities, entries = chances * (model.time == "yearly"), np.zeros((model.years, count, count, count))
    for month in range(_MONTHS):
        if model.time == "monthly":
            annuities += chances * np.exp(-model.force * month / _MONTHS) / _MONTHS
        for mix in _MIXES / _MONTHS:
            rates, paying = (
                np.einsum("n,tnij->tij", weights, forces[:, month]) for weights in (mix, mix * discount[month])
            )
            # The exponential of [[Q, I], [0, 0]] holds that of Q, and the mean time spent in each state.
            joined = np.zeros((model.years, 2 * count, 2 * count))
            joined[:, :count] = np.dstack(
                [rates - rates.sum(axis=2)[..., None] * np.eye(count), np.broadcast_to(np.eye(count), rates.shape)]
            )
            chances, spent = np.split(chances @ expm(joined)[:, :count], 2, axis=2)
            annuities += spent * (mix @ discount[month]) * (model.time == "continuous")
            entries[..., origins, targets] += spent[..., origins] * paying[:, None, origins, targets]
    entries += np.exp(-model.force) * chances[..., None] * jumps[:, None]
    return chances @ (jumps + (1 - jumps.sum(axis=2))[..., None] * np.eye(count)), annuities, entries


def _rates(model: Model, ages: Array) -> tuple[Floats, Floats]:
    """Forces at these ages, by state and next state; and the probabilities, which act at each year's end."""
    states = model.states
    forces, jumps = np.zeros((*ages.shape, len(states), len(states))), np.zeros((model.years, len(states), len(states)))
    for move in model.transition:
        with within(f"{' or '.join(move.origin)} to {move.to}"):
            rates = move.rates(ages)
        for origin in map(states.index, move.origin):
            if move.probability:
                jumps[:, origin, states.index(move.to)] = rates[:, 0, 0]
            else:
                forces[..., origin, states.index(move.to)] = rates
    for year, state in np.argwhere(jumps.sum(axis=2) > 1 + SUM_TOLERANCE):
        raise InputError(
            f"the probabilities of leaving sum to {jumps[year, state].sum():.6g}, which is over 1.",
            f"state {states[state]}, age {model.age + year}",
        )
    return forces, jumps / np.maximum(jumps.sum(axis=2, keepdims=True), 1)

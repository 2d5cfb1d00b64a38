"""A life that moves between states at rates that depend on its age, and what is paid on the way."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from riskpath.arrays import Floats
from riskpath.errors import InputError, closest
from riskpath.files.specification import MAX_AMOUNT, AnyCase, Number, Share, Specification, Whole, between, fold_keys
from riskpath.life import LAST_AGE, Makeham, Mortality
from riskpath.life.mortality import Age
from riskpath.mdp.process import fold

MAX_STATES, MAX_PAYMENTS, CERTAIN = 40, 40, 700.0
_HEALTHY = ("healthy", "active", "alive", "able", "well", "in force", "h", "0")

State = Annotated[str, BeforeValidator(fold), Field(min_length=1)]
States = Annotated[
    tuple[State, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]
Years = Annotated[Whole, between(1, LAST_AGE + 1)]
Force = Annotated[Number, between(0, CERTAIN)]


class _Move(Specification):
    """`from` is a word of Python's, so there it is `origin`."""

    @model_validator(mode="before")
    @classmethod
    def _rename(cls, values: Any) -> Any:
        return (
            {{"from": "origin"}.get(key, key): value for key, value in fold_keys(values).items()}
            if isinstance(values, dict)
            else values
        )


class Transition(_Move):
    """One of `force`, `makeham`, `mortality` and `probability`. A list is by age, from `first_age`."""

    origin: States
    to: State
    force: tuple[Force, ...] | None = Field(default=None, min_length=1)
    probability: tuple[Share, ...] | None = Field(default=None, min_length=1)
    first_age: Age | None = None
    makeham: Makeham | None = None
    mortality: Mortality | None = None
    factor: Annotated[Number, between(0, 1000)] = 1.0

    @field_validator("force", "probability", mode="before")
    @classmethod
    def _allow_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, int | float | str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(each is not None for each in (self.force, self.probability, self.makeham, self.mortality)) != 1:
            raise InputError("needs one of force, probability, makeham and mortality.")
        if len(self.force or self.probability or ()) > 1 and self.first_age is None:
            raise InputError("is needed with a list of rates by age.", "first_age")
        if self.to in self.origin:
            raise InputError("is also the state moved from. Leave staying out: it takes what is left.", "to")
        return self

    def rates(self, ages: Floats) -> Floats:
        """The force at each exact age, or the probability in its year."""
        years, life, law = ages.astype(int), self.mortality, self.makeham
        if life is not None and life.improvement is None and life.mode and life.dispersion:
            rates = np.exp(np.minimum((ages - life.mode) / life.dispersion, 20)) / life.dispersion
        elif law := life.makeham if life is not None and life.improvement is None else law:
            rates = law.a + law.b * law.c**ages
        elif life is not None:
            q = life.life_table(int(years.min())).q
            rates = np.append(-np.log1p(-q[:-1]), CERTAIN)[np.minimum(years - years.min(), len(q) - 1)]
        else:
            given = np.array(self.force or self.probability)
            places = years * 0 if self.first_age is None else years - self.first_age
            # Nobody is left to need the rates that follow a certain move.
            places = np.minimum(places, len(given) - 1) if self.probability and given[-1] * self.factor >= 1 else places
            for age in years[(places < 0) | (places >= len(given))][:1]:
                raise InputError(f"has no rate at age {age}. Give every age of the term, or a shorter term.")
            rates = given[places]
        return np.minimum(self.factor * rates, CERTAIN)


class Payment(Specification):
    """It applies for `years`, after `deferred` years, and grows by `growth` on each anniversary from today."""

    amount: Annotated[Number, between(-MAX_AMOUNT, MAX_AMOUNT)] = 1.0
    years: Years | None = None
    deferred: Age = 0
    growth: Annotated[Number, between(-0.5, 0.5, rate=True)] = 0.0


class InState(Payment):
    state: States


class Insurance(Payment, _Move):
    to: State
    origin: States | None = None


class Model(Specification):
    """With no `term`, it runs to the end of age 120. `start` is needed where the transitions leave it in doubt."""

    age: Age
    term: Years | None = None
    interest: Annotated[Number, between(-0.1, 0.5, rate=True)] | None = None
    force_of_interest: Annotated[Number, between(-0.1, 0.5, rate=True)] | None = None
    time: Annotated[Literal["yearly", "monthly", "continuous"], AnyCase] = "yearly"
    start: State | None = None
    transition: tuple[Transition, ...] = Field(min_length=1, max_length=MAX_STATES**2)
    annuity: tuple[InState, ...] = Field(default=(), max_length=MAX_PAYMENTS)
    insurance: tuple[Insurance, ...] = Field(default=(), max_length=MAX_PAYMENTS)
    endowment: tuple[InState, ...] = Field(default=(), max_length=MAX_PAYMENTS)
    premium: InState | None = None

    @field_validator("transition", "annuity", "insurance", "endowment", mode="before")
    @classmethod
    def _allow_one(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.interest is None) == (self.force_of_interest is None):
            raise InputError("give one of interest (yearly, effective) and force_of_interest.")
        if self.age + self.years > LAST_AGE + 1:
            raise InputError(f"runs past the end of age {LAST_AGE}. Leave it out for the whole of life.", "term")
        if len(self.states) > MAX_STATES:
            raise InputError(f"has {len(self.states)} states, and the limit is {MAX_STATES}.")
        moves: list[tuple[str, str]] = []
        for number, move in enumerate(self.transition, 1):
            if move.probability and self.time != "yearly":
                raise InputError(
                    f"is for yearly time. For {self.time} time, give a force or mortality.",
                    f"transition[{number}].probability",
                )
            for origin in move.origin:
                if (origin, move.to) in moves:
                    raise InputError(f"{origin} to {move.to} is given twice.", f"transition[{number}]")
                moves.append((origin, move.to))
        self._check_states([self.first_state], "start")
        reached = self._reached(self.first_state)
        for state in set(self.states) - reached:
            if meant := closest(state, reached - {origin for origin, _ in moves}):
                raise InputError(f"nothing leads to {state!r}. Did you mean {meant}?", "transition")
        for place, payment in self.payments.items():
            self._check_payment(payment, place, moves)
        return self

    def _check_payment(self, payment: InState | Insurance, place: str, moves: list[tuple[str, str]]) -> None:
        if payment.deferred + (payment.years or 1) > self.years:
            raise InputError(f"runs past the term of {self.years} years.", place)
        self._check_states(
            payment.state if isinstance(payment, InState) else (payment.to, *(payment.origin or ())), place
        )
        if isinstance(payment, Insurance) and not any(
            to == payment.to and origin in (payment.origin or self.states) for origin, to in moves
        ):
            raise InputError("pays on a move that no transition makes.", place)
        if isinstance(payment, InState) and self.term is None and not payment.years:
            # With no end of its own, it would stop only because the model does.
            for state in sorted(set(payment.state) - {origin for origin, _ in moves}):
                raise InputError(f"nothing leaves {state}, so this needs years, or the model a term.", place)
            if place.startswith("endowment"):
                raise InputError("needs years, or the model a term.", place)

    def _check_states(self, states: Any, place: str) -> None:
        for state in states:
            if state not in self.states:
                meant = closest(state, self.states)
                cure = f"Did you mean {meant}?" if meant else f"The states are {', '.join(self.states)}."
                raise InputError(f"no transition has the state {state!r}. {cure}", place)

    @property
    def states(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*(state for move in self.transition for state in move.origin), *(move.to for move in self.transition)]
            )
        )

    @property
    def first_state(self) -> str:
        """The one that leads to all the others, or of several, the one named like a healthy life."""
        if self.start:
            return self.start
        roots = [state for state in self.states if len(self._reached(state)) == len(self.states)]
        roots = [state for state in roots if state in _HEALTHY] or roots
        if len(roots) != 1:
            doubt = (
                f"could be {' or '.join(roots)}"
                if roots
                else f"is in doubt, as none of {', '.join(self.states)} leads to all the rest"
            )
            raise InputError(f"{doubt}. Name it, and check the states' spelling.", "start")
        return roots[0]

    def _reached(self, state: str) -> set[str]:
        reached = {state}
        while more := {move.to for move in self.transition if reached.intersection(move.origin)} - reached:
            reached |= more
        return reached

    @property
    def years(self) -> int:
        return self.term or LAST_AGE + 1 - self.age

    @property
    def force(self) -> float:
        return float(np.log1p(self.interest or 0)) + (self.force_of_interest or 0)

    @property
    def payments(self) -> dict[str, InState | Insurance]:
        """By their place in the file."""
        listed = {
            f"{kind}[{number}]": payment
            for kind in ("annuity", "insurance", "endowment")
            for number, payment in enumerate(getattr(self, kind), 1)
        }
        return listed | ({"premium": self.premium} if self.premium else {})


def example_model() -> Model:
    """Disability income cover, on the rates of Dickson, Hardy and Waters's sickness model."""
    sickness = {"a": 4e-4, "b": 3.4674e-6, "c": np.exp(0.138155)}
    moves = [
        {"from": "healthy", "to": "sick", "makeham": sickness},
        {"from": "sick", "to": "healthy", "makeham": sickness, "factor": 0.1},
        {"from": ["healthy", "sick"], "to": "dead", "makeham": {"a": 5e-4, "b": 7.5858e-5, "c": np.exp(0.087498)}},
    ]
    return Model(
        age=40,
        term=20,
        force_of_interest=0.04,
        time="continuous",
        transition=moves,
        annuity={"state": "sick", "amount": 100_000},
        insurance={"to": "dead", "amount": 500_000},
        premium={"state": "healthy"},
    )

"""Everything that is said about a household's plan: what to do, and how good that is."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from riskpath.arrays import Floats
from riskpath.files.disk import PathLike
from riskpath.learn.training import Arrays, train
from riskpath.parallel import Figures, Progress
from riskpath.retire.asking import Askable
from riskpath.retire.assumptions import assumptions
from riskpath.retire.household.exact import HouseholdOptimum, level_equivalent, solve_household
from riskpath.retire.household.layout import Household, household_of
from riskpath.retire.household.lives import BATCHES, Lives, draw_lives, live
from riskpath.retire.household.neural import LearnedPolicy
from riskpath.retire.household.pensions import Starts, choose_starts
from riskpath.retire.household.policy import HouseholdPolicy
from riskpath.retire.household.rules import HouseholdRule, best_rule, plain_rules
from riskpath.retire.learning import Settings
from riskpath.retire.lookup import lookup_table
from riskpath.retire.outcomes import Outcomes, summarise
from riskpath.retire.plan import Plan
from riskpath.retire.risks import risks_of
from riskpath.retire.simulate import first_time_alive, generator

_PATHS, _PATHS_FOR_GAIN, _T_95 = 2000, 20_000, 2.093


class Ratio(NamedTuple):
    """Of two certainty equivalents on the same fresh lives, with its 95% confidence interval."""

    value: float
    low: float
    high: float


class Training(NamedTuple):
    settings: Settings
    curve: list[float | None]
    """The certainty equivalent on a few lives, before training and after each round."""
    seconds: float


@dataclass(frozen=True, eq=False, repr=False)
class HouseholdAdvice(Askable):
    """It answers as its `policy` does. It counts on outside help only if it is another's `with_help`."""

    plan: Plan
    starts: Starts
    optimum: HouseholdOptimum | None
    learned: LearnedPolicy | None = None
    training: Training | None = None
    tuned: HouseholdRule | None = None
    seed: int = 0

    @cached_property
    def policy(self) -> HouseholdPolicy:
        """Should learning lose to the tuned rule, it is the rule."""
        if self.tuned and self.gain and self.gain.value < 1:
            return self.tuned
        return next(each for each in (self.learned, self.optimum) if each)

    @property
    def method(self) -> str:
        return "exact" if self.learned is None else "learned" if self.policy is self.learned else "tuned rule"

    @cached_property
    def gain(self) -> Ratio | None:
        """Of the learned policy over the optimum, or where there is none, over the tuned rule."""
        rival = self.optimum or self.tuned
        return _ratio(self._learned_worth, self._worth(rival, _PATHS_FOR_GAIN)) if rival and self.learned else None

    @property
    def efficiency(self) -> float | None:
        """Never given without an exact optimum."""
        if self.optimum is None or self.learned is None:
            return None if self.optimum is None else 1.0
        return self.gain and min(self.gain.value, 1.0)

    @property
    def succeeded(self) -> bool:
        return self.optimum is None or (self.efficiency or 0) >= 0.99

    @cached_property
    def certainty_equivalent(self) -> float | None:
        if self.optimum is not None:
            return self.efficiency and self.efficiency * self.optimum.certainty_equivalent
        worth = self._learned_worth if self.policy is self.learned else self._worth(self.policy, _PATHS_FOR_GAIN)
        return None if worth is None else float(worth.mean())

    @cached_property
    def lives(self) -> Lives:
        return live(self.policy, *self._even_draws)

    @cached_property
    def outcomes(self) -> Outcomes:
        return summarise(self.policy.problem, self.lives.paths())

    @property
    def below_essential(self) -> float | None:
        """The chance of a year lived on less than is essential."""
        household, lives = self.policy.household, self.lives
        short = lives.flows.spending < 0.999 * household.terms.essential * household.years.needs[0, lives.fates.status]
        return (
            float(first_time_alive(self.policy.problem, short, lives.fates.alive).sum())
            if self.plan.essential
            else None
        )

    @cached_property
    def rules(self) -> dict[str, dict[str, Any]]:
        """Each popular rule's score and risks, by its name.

        A rule draws the taxable account first, holds the steady mix, and buys no annuity.
        """
        household = self.policy.household
        tilted_draws = self._draws(_PATHS)
        own_worth = self._worth(self.optimum or self.policy, _PATHS)
        best = self.optimum.certainty_equivalent if self.optimum else self.certainty_equivalent
        rows = {}
        for name, rule in plain_rules(household).items():
            ratio = _ratio(_levelled(household, live(rule, *tilted_draws)), own_worth)
            share = None
            if ratio is not None and best is not None:
                share = min(ratio.value, 1.0) if self.optimum else ratio.value
            # Lives tilted to bad years measure utility well and chances badly, so risks have lives of their own.
            risks = risks_of(rule.problem, live(rule, *self._even_draws).paths())
            rows[name] = {
                "spend_now": rule.spend(),
                "certainty_equivalent": share and best and share * best,
                "efficiency": share if self.optimum else None,
                "cost_per_year": share and best and (1 - share) * best,
                **risks.summary(),
            }
        return rows

    @cached_property
    def with_help(self) -> "HouseholdAdvice | None":
        if not self.plan.subsistence or self.optimum is None or self.optimum.plan.subsistence:
            return None
        return HouseholdAdvice(self.plan, self.starts, solve_household(household_of(self.starts.plan)), seed=self.seed)

    def typical_years(self) -> dict[str, Any]:
        """Medians over the simulated lives, by your age."""
        (flows, states), unit = (self.lives.flows, self.lives.states), self.policy.household.unit
        figures = {
            "spending": flows.spending,
            "tax": flows.income_tax + flows.gains_tax,
            "convert": flows.to_tax_free.clip(0),
            "annuity_income": states.annuity[1:],
        }
        balances = {name: getattr(states, name)[:-1] for name in ("taxable", "deferred", "tax_free")}
        figures |= balances if self.plan.accounts else {"savings": sum(balances.values())}
        return {"age": list(self.policy.problem.life.ages)} | {
            name: (unit * np.median(each, axis=1)).round() + 0 for name, each in figures.items()
        }

    def table(self) -> dict[str, Any]:
        return lookup_table(self.policy) if self.has_lookup else self.typical_years()

    @property
    def has_lookup(self) -> bool:
        """Whether age and wealth are all that the advice depends on, and it holds at any of them."""
        return self.learned is None and not (self.plan.annuity or self.plan.tax)

    def summary(self) -> dict[str, Any]:
        policy, gain = self.policy, self.gain if self.tuned else None
        starts = [
            {
                "income": number + 1,
                "name": self.plan.income[number].name,
                "start_age": age,
                "by_age": self.starts.worth[number],
            }
            for number, age in self.starts.ages.items()
        ]
        return {
            "method": self.method,
            "spend_now": policy.spend(),
            "stock_share_now": policy.stock_share(),
            "certainty_equivalent": self.certainty_equivalent,
            "efficiency": self.efficiency,
            "succeeded": self.succeeded,
            "actions": policy.actions(),
            "pension_starts": starts,
            "best_rule": self.tuned and self.tuned.describe(),
            "gain_over_best_rule": gain
            and {"value": gain.value - 1, "confidence_interval": [gain.low - 1, gain.high - 1]},
            "optimal_spend_now": self.optimum and self.optimum.spend(),
            "required_from_age": self.plan.first_required_ages()[0],
            **self.outcomes.summary(),
            "below_essential_probability": self.below_essential,
            "help_probability": self.outcomes.help_probability,
            "help_age": self.outcomes.help_age,
            "spend_by_age": policy.spend_by_age(),
            "rules": self.rules,
            "solve_seconds": self.optimum and self.optimum.solve_seconds,
            "learn_seconds": self.training and self.training.seconds,
            "with_help": self.with_help and self.with_help.summary(),
            "assumptions": assumptions(self.plan),
        }

    def plot(self) -> Any:
        from riskpath.retire.plots import fan

        return fan(self.plan, self.outcomes.spending, "Spending a year")

    def __repr__(self) -> str:
        return f"HouseholdAdvice(method={self.method!r}, spend_now={self.spend():,.0f})"

    @cached_property
    def _learned_worth(self) -> Floats | None:
        return self._worth(self.learned, _PATHS_FOR_GAIN) if self.learned else None

    @cached_property
    def _even_draws(self) -> Any:
        """Lives whose returns are drawn as often as they happen, the same for the advice and for every rule."""
        return draw_lives(self.policy.household, 2 * _PATHS, generator(self.seed), tilted=False)

    def _draws(self, count: int) -> Any:
        return draw_lives(
            next(each for each in (self.learned, self.optimum) if each).household,
            count,
            np.random.default_rng([self.seed, 4]),
        )

    def _worth(self, policy: HouseholdPolicy, count: int) -> Floats | None:
        return _levelled(policy.household, live(policy, *self._draws(count)))


def advise_household(plan: Plan, seed: int, progress: Progress | None) -> HouseholdAdvice:
    if not household_of(plan.without_help()).is_solvable:
        return learn_household(plan, Settings(seed=seed).for_plan(plan), None, progress)
    starts = choose_starts(plan)
    return HouseholdAdvice(
        plan, starts, solve_household(household_of(starts.plan.without_help())), seed=Settings(seed=seed).seed
    )


def learn_household(
    plan: Plan, settings: Settings, checkpoint: PathLike | None, progress: Progress | None
) -> HouseholdAdvice:
    from riskpath.retire.household.direct import HouseholdLearner

    started, starts = time.perf_counter(), choose_starts(plan)
    household = household_of(starts.plan.without_help())
    learner, few = (
        HouseholdLearner(household, settings.total_rounds),
        draw_lives(household, 400, np.random.default_rng([settings.seed, 5])),
    )

    def measure(state: Arrays) -> Figures:
        worth = _levelled(household, live(learner.policy(state), *few))
        return {"certainty_equivalent": None if worth is None else float(worth.mean())}

    with ThreadPoolExecutor(1) as pool:
        tuning = None if household.is_solvable else pool.submit(best_rule, household, settings.seed)
        trained = train(learner, measure, settings.seed, settings.run_name(plan), checkpoint, progress)
    record = Training(settings, [row["certainty_equivalent"] for row in trained.curve], time.perf_counter() - started)
    optimum = solve_household(household) if tuning is None else None
    return HouseholdAdvice(
        plan, starts, optimum, learner.policy(trained.state), record, tuning.result() if tuning else None, settings.seed
    )


def _levelled(household: Household, lives: Lives) -> Floats | None:
    worth = lives.certainty_equivalents()
    return None if worth is None else np.array([level_equivalent(household.stages[0], each) for each in worth])


def _ratio(own: Floats | None, other: Floats | None) -> Ratio | None:
    if own is None or other is None or not other.min() > 0:
        return None
    value, reach = float(np.mean(own / other)), _T_95 * float(np.std(own / other)) * (BATCHES - 1) ** 0.5
    return Ratio(value, value - reach, value + reach)

"""What the page shows of a plan, in the order that it is ready: the answer first, and the slower scores after it."""

from collections.abc import Iterator
from threading import Lock
from typing import Any, cast

from riskpath import retire
from riskpath.parallel import Progress
from riskpath.report import households, retirement
from riskpath.report.page import Section, Table
from riskpath.report.wording import money
from riskpath.retire.advice import compare_with_help
from riskpath.retire.optimum import solve
from riskpath.retire.outcomes import Outcomes
from riskpath.retire.preferences import Utility

Event = dict[str, Any]
_REMEMBERED = 8


class Planner:
    """Keeps the last few learned plans in memory, so that a download does not learn one again."""

    def __init__(self) -> None:
        self._learned: dict[retire.Plan, Any] = {}
        self._lock = Lock()

    def is_slow(self, plan: retire.Plan) -> bool:
        return retire.needs_learning(plan) and plan not in self._learned

    def advice(self, plan: retire.Plan, progress: Progress | None = None) -> retire.Advice | retire.HouseholdAdvice:
        found = self._learned.get(plan) or retire.advise(plan, progress=progress)
        if retire.needs_learning(plan):
            with self._lock:
                self._learned = dict([*self._learned.items(), (plan, found)][-_REMEMBERED:])
        return found

    def events(self, plan: retire.Plan, progress: Progress) -> Iterator[Event]:
        if plan.is_plain:
            best = solve(own := plan.without_help())
            score = retire.compare(own, {"optimal": best})["optimal"]
            yield _answer(
                plan,
                best,
                score.outcomes,
                retirement.this_year(best, score),
                "exact",
                [retirement.lookup_section(best, True)],
            )
            scores = retire.compare(own, {"optimal": best, **retire.rules(own)})
            later = [retirement.rules_section(scores, False), *retirement.help_sections(compare_with_help(plan, 0))]
        else:
            advice = cast(retire.HouseholdAdvice, self.advice(plan, progress))
            told = [*households.this_year(advice), *households.standing(advice)]
            yield _answer(
                plan, advice.policy, advice.outcomes, told, advice.method, [households.course_section(advice, True)]
            )
            later = households.score_sections(advice)
        yield {
            "scores": [_plain(each) for each in later],
            "assumptions": _plain(retirement.assumptions_section(plan, True)),
        }


def check_event(plan: retire.Plan, spend: str) -> Event:
    page = retirement.check_page(retire.check(plan, spend), full=False)
    return {"headlines": page.headlines, "sections": [_plain(each) for each in page.sections[:-1]]}


def _answer(
    plan: retire.Plan, policy: Any, outcomes: Outcomes, told: list[str], method: str, tables: list[Section]
) -> Event:
    year = min(10, retirement.late_year(plan))
    bad = (
        money(outcomes.spending[0, year]),
        f"a year at {plan.age + year} after a bad {'decade' if year == 10 else 'run'} (one chance in twenty)",
    )
    sections = [*retirement.fan_sections(plan, outcomes.spending, outcomes.wealth), *tables]
    return {
        "answer": {
            "method": method,
            "spend_now": policy.spend(),
            "headlines": [*retirement.actions_of(policy), bad],
            "told": told,
            "sections": [_plain(each) for each in sections],
        }
    }


def _plain(section: Section) -> dict[str, Any]:
    def part(each: Any) -> Any:
        return each if isinstance(each, str) else vars(each) if isinstance(each, Table) else each.to_plotly_json()

    return {"title": section.title, "parts": [part(each) for each in section.parts]}


def coin_tosses() -> dict[int, str]:
    """For some risk aversions: the sure spending that is as good as an even chance of 40,000 or 80,000."""
    utilities = {aversion: Utility(aversion, 40_000.0) for aversion in (1, 2, 3, 5, 8)}
    return {
        aversion: money(round(float(each.inverse((each(40_000.0) + each(80_000.0)) / 2)), -3))
        for aversion, each in utilities.items()
    }

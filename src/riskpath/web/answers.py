"""What the page shows of a plan, in the order that it is ready: the answer first, and the slower scores after it."""

from collections.abc import Iterator
from threading import Lock
from typing import Any

from riskpath import retire
from riskpath.parallel import Progress
from riskpath.report import retirement
from riskpath.report.advice import course_section, later_years, standing, this_year
from riskpath.report.page import Section, Table
from riskpath.report.wording import money
from riskpath.retire.model.preferences import Utility
from riskpath.retire.scoring.risks import late_year

Event = dict[str, Any]
_REMEMBERED = 8


class Planner:
    """Keeps the last few learned plans in memory, so that a download does not learn one again."""

    def __init__(self) -> None:
        self._learned: dict[retire.Plan, retire.Advice] = {}
        self._lock = Lock()

    def is_slow(self, plan: retire.Plan) -> bool:
        return retire.needs_learning(plan) and plan not in self._learned

    def advice(self, plan: retire.Plan, progress: Progress | None = None) -> retire.Advice:
        found = self._learned.get(plan) or retire.advise(plan, progress=progress)
        if retire.needs_learning(plan):
            with self._lock:
                self._learned = dict([*self._learned.items(), (plan, found)][-_REMEMBERED:])
        return found

    def events(self, plan: retire.Plan, progress: Progress) -> Iterator[Event]:
        advice = self.advice(plan, progress)
        yield _answer(advice)
        yield {
            "scores": [_plain(each) for each in retirement.score_sections(advice, full=False)],
            "assumptions": _plain(retirement.assumptions_section(plan, True)),
        }


def check_event(plan: retire.Plan, spend: str) -> Event:
    page = retirement.check_page(retire.check(plan, spend), full=False)
    return {"headlines": page.headlines, "sections": [_plain(each) for each in page.sections[:-1]]}


def _answer(advice: retire.Advice) -> Event:
    plan, outcomes = advice.plan, advice.outcomes
    year = min(10, late_year(advice.household))
    bad = (
        money(outcomes.spending[0, year]),
        f"a year at {plan.age + year} after a bad {'decade' if year == 10 else 'run'} (one chance in twenty)",
    )
    sections = [*retirement.fan_sections(plan, outcomes.spending, outcomes.wealth), course_section(advice, full=True)]
    return {
        "answer": {
            "method": advice.method,
            "spend_now": advice.spend(),
            "headlines": [*retirement.action_headlines(advice), bad],
            "told": [*this_year(advice), *standing(advice), *later_years(advice)],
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

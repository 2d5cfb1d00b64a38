"""The verdict on skill, and what it means in words."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from riskpath.results import Result

LEVEL = 0.05
"""The p-value under which a record beats luck."""
AVERAGED_LEVEL = 0.02
"""Averaged prices pass the other conditions, so this p-value alone sets how often they are taken for skill."""
NOT_KEPT = (
    "This model was saved without a verdict, so nothing is known of its skill. If riskpath 0.1.0 found skill in it, "
    "that did not test trading one bar late, nor whether the edge had gone. Train it again to get a verdict."
)

FINDINGS = {
    "found": (
        "the edge beats luck, survives costs and trading {late}, and is still there",
        "An edge can end at any time, so test again as new prices come.",
    ),
    "wiped out": (
        "the account was wiped out on {tested_to}, where the record ends",
        "A short position loses everything if the price doubles in one bar. Check that the jump is real.",
    ),
    "luck": (
        "luck could do as well ({against_luck})",
        "Real prices seldom show skill. A profit that luck explains is no reason to expect more.",
    ),
    "gone": (
        "it had skill, which has gone",
        "An edge goes when markets change or others trade it away. The test's totals overstate what is left.",
    ),
    "averaged": (
        "the prices look averaged or stale, and the edge does not survive trading {late}",
        "Each return carries on into the next, as in averages over a month or a day, appraised values, or an index of "
        "stale quotes. Nobody can trade at such prices, so the edge must outlast the averaging. Give real closes.",
    ),
    "only on time": (
        "the edge does not survive trading {late}",
        "An edge that is lost one bar late usually comes from prices at which nobody could trade: averages over a "
        "month or a day, or an index of stale quotes. At best it needs a fill at the close that gives the signal.",
    ),
    "too dear when late": (
        "the edge does not survive trading {late}",
        "Taken {late}, the timing still beats luck, but it earns less than its trades cost.",
    ),
    "too dear": (
        "the edge does not survive costs",
        "Timing that earns less than its trades cost, or an account that earns less than cash, is of no use.",
    ),
    "unproven": (
        "the latest part of the test does not show the edge",
        "An edge that the latest bars do not show may have gone, or be too weak to show in so few.",
    ),
}
"""By name: what was found, and what that usually means."""


def delayed_level(looks_averaged: bool) -> float:
    """The p-value under which positions that are taken late still beat luck."""
    return AVERAGED_LEVEL if looks_averaged else LEVEL


class Skill(NamedTuple):
    """Whether a record shows skill that can be used now, and which of the conditions held.

    Attributes
    ----------
    p_value
        The chance that luck does as well over the whole test.
    found
        Whether all four conditions held.
    trials
        How many settings the p-values allow for.
    beats_luck
        Whether `p_value` is under 0.05.
    survives_costs
        Whether timing earned more than its costs, and the account more than cash.
    survives_delay
        Whether the same positions, taken one bar late and `bars_late` late, still beat luck and paid their costs.
    still_present
        Whether the latest quarter of the test shows the edge.
    has_gone
        Whether there was an edge, and it has clearly fallen away. If neither this nor `still_present` holds, the latest
        quarter is too weak to tell.
    delayed_p_value, recent_p_value
        The chances that luck does as well when late, and in the latest quarter.
    recent_from, tested_to
        The dates on which that quarter starts and ends.
    wiped_out
        Whether the account lost everything, which it did on `tested_to`.
    looks_averaged
        Whether the returns follow each other as those of averaged or stale prices do.
    bars_late
        The longest delay tested: one bar, or as many as the averaging could reach.
    ended_probability
        The chance that the edge ended within the latest quarter, from even odds. None if it was not worked out.
    """

    p_value: float
    found: bool
    trials: int
    beats_luck: bool = False
    survives_costs: bool = False
    survives_delay: bool = False
    still_present: bool = False
    has_gone: bool = False
    delayed_p_value: float = 1.0
    recent_p_value: float = 1.0
    recent_from: str | None = None
    tested_to: str | None = None
    wiped_out: bool = False
    looks_averaged: bool = False
    bars_late: int = 1
    ended_probability: float | None = None

    @property
    def headline(self) -> str:
        return "Skill found" if self.found else "No skill found"

    @property
    def late(self) -> str:
        """The longest delay tested, in words."""
        return "one bar late" if self.bars_late == 1 else f"{self.bars_late:,} bars late"

    @property
    def against_luck(self) -> str:
        """The p-value in words."""
        allowance = f", allowing for {self.trials:,} settings" if self.trials > 1 else ""
        return f"p = {self.p_value:.2g}{allowance}"

    def findings(self) -> list[tuple[str, str]]:
        """Each failure, the gravest first, and what it usually means. With none, what held."""
        facts = {"late": self.late, "against_luck": self.against_luck, "tested_to": self.tested_to}
        texts = (FINDINGS[name] for name in self._finding_names())
        return [(finding.format(**facts), meaning.format(**facts)) for finding, meaning in texts]

    def _finding_names(self) -> list[str]:
        if self.found:
            return ["found"]
        if self.wiped_out:
            return ["wiped out"]
        if not self.beats_luck:
            return ["luck"]
        beats_luck_when_late = self.delayed_p_value < delayed_level(self.looks_averaged)
        lost_when_late = "too dear when late" if beats_luck_when_late else "only on time"
        failures = {
            "gone": self.has_gone,
            "averaged" if self.looks_averaged else lost_when_late: not self.survives_delay,
            "too dear": not self.survives_costs,
            "unproven": not self.still_present and not self.has_gone,
        }
        return [name for name, failed in failures.items() if failed]

    @property
    def reason(self) -> str:
        """The findings in one line."""
        return "; ".join(finding for finding, _ in self.findings())

    def summary(self) -> dict[str, Any]:
        return self._asdict() | {"verdict": f"{self.headline}: {self.reason}."}

    @classmethod
    def of(cls, details: Mapping[str, Any]) -> "Skill | None":
        """From a saved model's details; None if it was saved without a verdict."""
        saved = details.get("skill")
        return None if saved is None else cls(**{name: saved[name] for name in cls._fields if name in saved})


def signal_verdict(skill: Skill | None) -> dict[str, Any]:
    """The keys with which a signal repeats its model's verdict."""
    if skill is None:
        return {"skill": None, "verdict": NOT_KEPT}
    summary = skill.summary()
    return {"skill": summary, "verdict": summary["verdict"]}


class Judged(Result):
    """A result with a verdict, which its short form puts first."""

    skill: Skill

    def __repr__(self) -> str:
        title, figures = super().__repr__().split("\n", 1)
        return f"{title}\n  skill.found is {self.skill.found}: {self.skill.reason}\n{figures}"

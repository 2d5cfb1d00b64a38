"""What every result has: a summary for JSON, a chart, and a short form for a prompt or a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

_MOST_LINES, _FEW = 16, 4


class Result(ABC):
    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def plot(self) -> Any:
        """A Plotly figure."""

    def __repr__(self) -> str:
        rows = list(_figures(self.summary()))
        width = max((len(name) for name, _ in rows[:_MOST_LINES]), default=0)
        lines = [f"  {name:<{width}}  {figure}" for name, figure in rows[:_MOST_LINES]]
        return "\n".join([type(self).__name__, *lines, "  See .summary() for more, and .plot() for a chart."])


def _figures(summary: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for name, value in summary.items():
        if isinstance(value, Real) and not isinstance(value, bool):
            yield f"{above}{name}", f"{float(value):,.0f}" if abs(float(value)) >= 10_000 else f"{float(value):.6g}"
        elif isinstance(value, bool) or (isinstance(value, str) and len(value) <= 40):
            yield f"{above}{name}", str(value)
        elif isinstance(value, Mapping) and len(value) <= _FEW and not above:
            yield from _figures(value, f"{name}.")

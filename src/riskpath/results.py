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


def blank_where_nan(values: Any) -> Any:
    """Mark NaN as meaning "does not apply", so that it is written as a blank cell or null and is not refused.

    Parameters
    ----------
    values
        An array or list of numbers. An infinity in it is still refused.

    Returns
    -------
    A NumPy masked array, whose `tolist` has None for each blank.
    """
    import numpy as np

    numbers = np.asarray(values, float)
    return np.ma.masked_where(np.isnan(numbers), numbers)


def with_blanks(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Apply `blank_where_nan` to each array of floats among the `columns` of a table of inputs."""
    return {
        name: blank_where_nan(values) if hasattr(values, "dtype") and values.dtype.kind == "f" else values
        for name, values in columns.items()
    }


def _figures(summary: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for name, value in summary.items():
        if isinstance(value, Real) and not isinstance(value, bool):
            yield f"{above}{name}", f"{float(value):,.0f}" if abs(float(value)) >= 10_000 else f"{float(value):.6g}"
        elif isinstance(value, bool) or (isinstance(value, str) and len(value) <= 40):
            yield f"{above}{name}", str(value)
        elif isinstance(value, Mapping) and len(value) <= _FEW and not above:
            yield from _figures(value, f"{name}.")

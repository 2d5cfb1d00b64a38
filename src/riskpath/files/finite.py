"""The guard on all output: no figure leaves as NaN or infinity.

A figure that does not apply is None, or a masked entry of an array (see `riskpath.results.blank_where_nan`).
"""

import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from riskpath.errors import NotFinite

_Fault = tuple[tuple[Any, ...], float]
"""The keys and positions that lead to a figure, and the figure."""

_ALWAYS_FINITE = {str, int, bool, type(None)}


def check_finite(figures: Any) -> None:
    """Refuse NaN or infinity anywhere in nested mappings, lists and arrays.

    Parameters
    ----------
    figures
        Such as a result's summary. The error names the figure by its keys, as in ``levels.cte70[2]``.
    """
    for keys, figure in _faults(figures):
        name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        raise NotFinite.of(figure, f"the result's {name.removeprefix('.') or 'value'}")


def check_finite_table(columns: Mapping[str, Any], name: str) -> None:
    """Refuse NaN or infinity in any cell.

    Parameters
    ----------
    columns
        Lists or arrays, by column name.
    name
        What the error calls the table. Its rows are counted as a spreadsheet does, with the header as row 1.
    """
    for column, cells in columns.items():
        for (position, *_), figure in _faults(cells):
            raise NotFinite.of(figure, f"{name}, row {position + 2}, column {column}")


def _faults(value: Any) -> Iterator[_Fault]:
    if isinstance(value, Real):
        if not math.isfinite(value):
            yield (), float(value)
    elif isinstance(value, Mapping):
        yield from _faults_among(value.items())
    elif isinstance(value, list | tuple):
        yield from _faults_among(enumerate(value))
    elif hasattr(value, "dtype"):
        yield from _faults_in_array(value)


def _faults_among(items: Any) -> Iterator[_Fault]:
    for key, item in items:
        # There can be millions of items, so the usual ones are passed without a call.
        if type(item) in _ALWAYS_FINITE or (type(item) is float and math.isfinite(item)):
            continue
        for keys, figure in _faults(item):
            yield (key, *keys), figure


def _faults_in_array(values: Any) -> Iterator[_Fault]:
    import numpy as np

    array = np.asanyarray(values)
    if array.dtype.kind == "O":
        yield from _faults(array.tolist())
    elif array.dtype.kind == "f" and not np.isfinite(np.asarray(array)).all():
        numbers = np.ma.filled(array, 0.0)
        for position in np.argwhere(~np.isfinite(numbers)):
            yield tuple(position.tolist()), float(numbers[tuple(position)])

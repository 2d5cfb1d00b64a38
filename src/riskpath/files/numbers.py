"""Numbers as people and spreadsheets write them. The decimal mark is decided for a column, never for a cell."""

import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.labels import Cells

_DECORATION = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"} | dict.fromkeys("$€£¥'\N{RIGHT SINGLE QUOTATION MARK}")
)
_GROUPING_SPACE = re.compile(r"(?<=\d)[ _](?=\d{3}(?!\d))")
_SHAPE = re.compile(r"([+-]?) ?([0-9.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?) ?(%?)")
_WRITTEN_WITH = {
    ".": re.compile(r"([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE].*)?"),
    ",": re.compile(r"([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE].*)?"),
}
_PLAIN = re.compile(r"[0-9.eE+\n-]*")
_PROVES_POINT = re.compile(r"\.(?!\d{3}$)|^[+-]?(0|\d{4,})?\.", re.MULTILINE)


def readings(text: str) -> dict[str, float]:
    """The number that a text is under each decimal mark that it could be written with. 4% is 0.04."""
    text = _GROUPING_SPACE.sub("", unicodedata.normalize("NFKC", text).translate(_DECORATION).strip())
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if not (shape := _SHAPE.fullmatch(text)):
        return {}
    sign, digits, percent = shape.groups()
    return {
        mark: float(sign + digits.replace(thousands, "").replace(mark, ".")) / (100 if percent else 1)
        for mark, thousands in (".,", ",.")
        if _WRITTEN_WITH[mark].fullmatch(digits)
    }


def is_number(text: str) -> bool:
    return bool(readings(text))


def proven_mark(cells: Cells) -> str | None:
    """The decimal mark of the first cell that can only have been written with one."""
    for cell in () if isinstance(cells, np.ndarray) else cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            found = readings(cell)
            if len(found) == 1:
                return next(iter(found))
    return None


def parse_numbers(
    cells: Cells,
    place: Callable[[int], str],
    settle: Callable[[int], str],
    *,
    mark: str | None = None,
    divisor: float = 1,
    missing: Collection[str] = (),
) -> Floats:
    """A column's numbers, with NaN for an empty cell.

    Parameters
    ----------
    cells, place
        The column, and what an error calls each row.
    settle
        Gives the decimal mark if no cell proves it. It is told the first row that, like 1,234, reads both ways.
    mark
        The decimal mark, if it is known.
    divisor
        Divides each figure that has no % sign of its own.
    missing
        Texts that stand for an empty cell, in lower case.
    """
    plain = cells if isinstance(cells, np.ndarray) else _plain_numbers(cells, mark, settle)
    values = np.full(len(cells), np.nan) if plain is None else plain / divisor
    mark = mark or (proven_mark(cells) if plain is None else None)
    for row, cell in enumerate(cells if plain is None else ()):
        if not isinstance(cell, str):
            values[row] = cell / divisor
        elif cell.strip() and cell.strip().lower() not in missing:
            if not (found := readings(cell)):
                raise InputError(f"{cell[:40]!r} is not a number.", place(row))
            if mark is None and len(set(found.values())) > 1:
                # Nobody writes thousands of percent.
                mark = min(found, key=lambda each: abs(found[each])) if "%" in cell else settle(row)
            if (mark or ".") not in found:
                raise InputError(f"{cell!r} does not fit the decimal mark {mark!r} of the other rows.", place(row))
            values[row] = found[mark or "."] / (1 if "%" in cell else divisor)
    for row in np.flatnonzero(np.isinf(values)).tolist():
        raise InputError(f"{cells[row]} is not a finite number.", place(row))
    return values


def _plain_numbers(cells: Cells, mark: str | None, settle: Callable[[int], str]) -> Floats | None:
    """Nearly every long column is plain numbers and blanks, which need no look at each cell."""
    text = "\n".join(map(str, cells))
    if mark == "," or not _PLAIN.fullmatch(text):
        return None
    with suppress(ValueError):
        values = np.array([cell or "nan" for cell in text.split("\n")], dtype=float).reshape(len(cells))
        is_sure = mark or "." not in text or _PROVES_POINT.search(text) or not isinstance(cells[0], str)
        return values if is_sure else None
    return None

"""Numbers as people and spreadsheets write them. The decimal mark is decided per column, never per cell."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError

Cell: TypeAlias = str | float
Column: TypeAlias = Sequence[Cell] | Floats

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
_OTHER = {".": ",", ",": "."}


def _split(text: str) -> tuple[str, str, str] | None:
    """Sign, digits with their marks, and percent sign; None for text that is no number."""
    text = _GROUPING_SPACE.sub("", unicodedata.normalize("NFKC", text).translate(_DECORATION).strip())
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    match = _SHAPE.fullmatch(text)
    return (match[1], match[2], match[3]) if match else None


def _marks(digits: str) -> list[str]:
    """The decimal marks under which these digits are a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]


def is_number(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return True
    parts = _split(cell)
    return parts is not None and bool(_marks(parts[1]))


def proven_mark(cell: Cell) -> str | None:
    """The decimal mark that this cell can only have been written with, if there is one."""
    parts = _split(cell) if isinstance(cell, str) else None
    marks = _marks(parts[1]) if parts else []
    return marks[0] if len(marks) == 1 else None


def parse_numbers(
    cells: Column, place: Callable[[int], str], usual_mark: Callable[[], str | None], blanks: bool = False
) -> Floats:
    """A column's numbers. `usual_mark` settles a column in which every cell, like 1,234, reads both ways."""
    quick = _read_at_once(cells, usual_mark)
    if quick is not None and (blanks or not np.isnan(quick).any()) and not np.isinf(quick).any():
        return quick
    mark = next(filter(None, map(proven_mark, cells)), None)
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if cell != cell or (isinstance(cell, str) and not cell.strip()):
            if blanks:
                continue
            raise InputError("is empty, and needs a number.", place(index))
        if not isinstance(cell, str):
            values[index] = cell
        else:
            parts = _split(cell)
            if parts is None or not (marks := _marks(parts[1])):
                raise InputError(f"{cell[:40]!r} is not a number.", place(index))
            sign, digits, percent = parts
            if mark is None and not digits.isdigit() and re.search("[.,]", digits):
                mark = usual_mark()
                if mark is None:
                    raise InputError(
                        f"{cell!r} could have a decimal mark or a thousands mark. "
                        "Drop the thousands mark, or write one more decimal place.",
                        place(index),
                    )
            if mark is not None and mark not in marks:
                raise InputError(f"{cell!r} does not fit the decimal mark {mark!r} of the other rows.", place(index))
            plain = digits.replace(_OTHER[mark or "."], "").replace(",", ".")
            values[index] = float(sign + plain) / (100 if percent else 1)
        if not math.isfinite(values[index]):
            raise InputError(f"{cell} is not a finite number.", place(index))
    return values


def _read_at_once(cells: Column, usual_mark: Callable[[], str | None]) -> Floats | None:
    """Nearly every long column is plain numbers and blanks, which need no look at each cell."""
    if isinstance(cells, np.ndarray):
        return cells.copy()
    text = "\n".join(map(str, cells))
    if not _PLAIN.fullmatch(text) or ("." in text and not _PROVES_POINT.search(text) and usual_mark() != "."):
        return None
    try:
        return np.array([cell or "nan" for cell in text.split("\n")], dtype=float).reshape(len(cells))
    except ValueError:
        return None


def parse_typed(text: str) -> float:
    """One number as typed in a plan or an option: 1,200,000, $1.2m, 40k or 4%."""
    if short := re.fullmatch(r"(.*\d) ?(k|thousand|m|mn|mm|million|bn|billion)", text.strip(), re.IGNORECASE):
        power = {"k": 3, "t": 3, "m": 6, "b": 9}[short[2][0].lower()]
        return round(float(parse_numbers([short[1]], lambda _: "", lambda: ".")[0]) * 10**power, 6)
    # A lone 40,000 is an amount, but 40.000 is forty in one country and forty thousand in the next.
    usual = "." if "," in text and "%" not in text else None
    return float(parse_numbers([text.strip()], lambda _: "", lambda: usual)[0])
